//! Which repository a git remote's URL names.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub struct Address {
    pub host: String,
    pub owner: String,
    pub name: String,
}

impl Address {
    /// `real_host` says which host an SSH alias stands for. A local path names no repository.
    pub fn parse(url: &str, real_host: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let (ssh, (authority, path)) = match url.split_once("://") {
            Some((scheme, rest)) => (scheme.contains("ssh"), rest.split_once('/')?),
            None => (true, url.split_once(':').filter(|(host, _)| !host.contains('/'))?),
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let (owner, name) = path.trim_matches('/').split_once('/')?;
        let name = name.strip_suffix(".git").unwrap_or(name);
        if host.is_empty() || host.starts_with('-') || name.is_empty() || name.contains('/') {
            return None;
        }
        // As gh does, github.com is never taken for an alias: a jump host may stand in for it.
        let alias = (ssh && host != "github.com").then(|| real_host(host)).flatten();
        let host = alias.as_deref().unwrap_or(host).to_lowercase();
        let host = if host.ends_with(".github.com") { "github.com".into() } else { host };
        Some(Self { host, owner: owner.into(), name: name.into() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host, self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(url: &str) -> Option<String> {
        let real_host = |host: &str| (host == "work").then(|| "ssh.github.com".into());
        Address::parse(url, real_host).map(|address| address.to_string())
    }

    #[test]
    fn every_spelling_of_a_remote_names_the_same_repository() {
        for url in [
            "https://github.com/acme/shop",
            "https://me:secret@GitHub.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
            "work:/acme/shop",
        ] {
            assert_eq!(parse(url).as_deref(), Some("github.com/acme/shop"), "{url}");
        }
        assert_eq!(parse("git@git.example:a/b.js.git").as_deref(), Some("git.example/a/b.js"));
    }

    #[test]
    fn a_path_names_none() {
        for url in ["/srv/shop.git", "../a:b/c", "file:///acme/shop", "https://host/a/b/c", ""] {
            assert_eq!(parse(url), None, "{url}");
        }
    }
}
