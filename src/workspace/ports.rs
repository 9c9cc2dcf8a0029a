//! Port leases, which hold across all boards and repositories of a user.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpListener};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::lane::Lane;
use crate::repo::{DISPLACED, Repo};
use crate::sys::{Lock, files};

#[derive(Serialize, Deserialize, PartialEq)]
struct Lease {
    /// herdlane's folder in the repository. The lease ends with it.
    home: PathBuf,
    worktree: PathBuf,
}

fn with_leases<T>(
    repo: &Repo,
    change: impl FnOnce(&mut BTreeMap<u16, Lease>) -> Result<T>,
) -> Result<T> {
    let _lock = Lock::wait(&repo.env.machine_state.join("ports.lock"))?;
    let path = repo.env.machine_state.join("ports.json");
    let advice = "make it readable; if it is damaged, delete it while no lane is live";
    let leases = files::read_json(&path).map_err(|error| error.next(advice))?;
    let mut leases: BTreeMap<u16, Lease> = leases.unwrap_or_default();
    leases.retain(|_, lease| files::is_there(&lease.home) != Ok(false));
    let result = change(&mut leases)?;
    files::write(&path, serde_json::to_vec(&leases)?).map(|()| result)
}

/// macOS lets a wildcard and a loopback listener share a port, so each address is tried.
fn is_free(port: u16) -> bool {
    let addresses: [IpAddr; 4] = [
        Ipv4Addr::LOCALHOST.into(),
        Ipv4Addr::UNSPECIFIED.into(),
        Ipv6Addr::LOCALHOST.into(),
        Ipv6Addr::UNSPECIFIED.into(),
    ];
    addresses.into_iter().all(|address| match TcpListener::bind((address, port)) {
        Ok(_) => true,
        Err(error) => address.is_ipv6() && error.kind() != ErrorKind::AddrInUse,
    })
}

/// A free port for a short while, which no lane will want.
pub fn spare() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}

/// The worktree's port: the one it has, else `wanted`, else the first free one that is not `reserved`.
fn lease(repo: &Repo, worktree: &Path, wanted: Option<u16>, reserved: &[u16]) -> Result<u16> {
    let own = Lease { home: repo.own.path().into(), worktree: worktree.into() };
    with_leases(repo, |leases| {
        if let Some((&port, _)) = leases.iter().find(|entry| *entry.1 == own) {
            return Ok(port);
        }
        let another = "free it, or put another port or a dash in the board's port cell";
        let port = match wanted.map(|port| (port, leases.get(&port))) {
            Some((port, Some(lease))) => {
                return Err(Error::new(format!(
                    "port {port} is leased to {}",
                    lease.worktree.display()
                ))
                .next(another));
            }
            Some((port, None)) if !is_free(port) => {
                return Err(
                    Error::new(format!("another program listens on port {port}")).next(another)
                );
            }
            Some((port, None)) => port,
            None => {
                let (mut range, all) = (repo.config.ports.clone(), &repo.config.ports);
                let none = || {
                    Error::new(format!("no port from {} to {} is free", all.start(), all.end()))
                        .next("widen `ports` in .herdlane.yaml")
                };
                range
                    .find(|port| {
                        !leases.contains_key(port) && !reserved.contains(port) && is_free(*port)
                    })
                    .ok_or_else(none)?
            }
        };
        leases.insert(port, own);
        Ok(port)
    })
}

/// Gives back the worktree's port, and tells it if someone still listens there.
pub fn release(repo: &Repo, worktree: &Path) -> Result<Option<u16>> {
    let own = Lease { home: repo.own.path().into(), worktree: worktree.into() };
    with_leases(repo, |leases| {
        Ok(leases
            .extract_if(.., |_, lease| *lease == own)
            .map(|entry| entry.0)
            .last()
            .filter(|&port| !is_free(port)))
    })
}

/// Leases the lane's port, and writes it into the lane's first port cell if that has a dash.
pub fn assign(repo: &Repo, lane: &Lane) -> Result<u16> {
    let _turn = repo.own.take_turn("board")?;
    let board = repo.board(&lane.board)?;
    let own = || board.rows.iter().enumerate().filter(|(_, row)| row.lane == lane.name);
    let wanted = own().find_map(|(_, row)| row.port);
    let port = lease(
        repo,
        &lane.worktree,
        wanted,
        &board.rows.iter().filter_map(|row| row.port).collect::<Vec<_>>(),
    )?;
    // Leasing takes a moment, in which the user may have saved the board.
    let board = if wanted.is_none() { repo.board(&lane.board)? } else { return Ok(port) };
    let first = board
        .rows
        .iter()
        .position(|row| row.lane == lane.name)
        .filter(|&first| board.rows[first].port.is_none() && !board.has_problem(DISPLACED));
    if let Some(bytes) = first.and_then(|first| board.with_port(first, port)) {
        files::write(&repo.checkout().join(&lane.board), bytes)?;
    }
    Ok(port)
}
