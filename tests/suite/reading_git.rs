//! The quick ways to read worktrees and history give git's own answers.

use herdlane::git::Git;

use crate::support::World;

#[test]
fn a_narrowed_status_equals_gits_own() {
    let world = World::bare();
    for path in ["a", "a-b", "dir/x", "dir/deep/y", "dir.txt", "[id]/*", "-n", "größe"] {
        world.write(path, "same");
    }
    world.write(".gitignore", "*.log\nbuild/\n/top\n");
    world.write("dir/.gitignore", "!keep.log\n/deep/*.tmp\n");
    let head = world.commit("Files");
    let tree = world.git(&["rev-parse", "HEAD^{tree}"]);
    let changes = [
        ("true", 0),
        ("touch a dir/x; mkdir empty build; touch build/out dir/run.log", 0),
        ("printf edit >a", 1),
        ("printf edit >'[id]/*'; printf edit >./-n; printf edit >größe", 3),
        ("touch keep.log dir/keep.log dir/deep/keep.log", 2),
        ("touch top dir/top dir/a.tmp dir/deep/a.tmp build", 3),
        ("echo '!*.log' >dir/deep/.gitignore; touch dir/deep/run.log", 2),
        ("chmod +x dir/x", 1),
        ("rm dir/deep/y", 1),
        ("rm -r dir; touch dir", 4),
        ("rm a; mkdir a; touch a/b", 2),
        ("mv dir ../moved; ln -s ../moved dir", 4),
        ("mkdir -p new/deep; touch new/deep/z dir/.hidden", 2),
        ("printf edit >a; git add a", 1),
        ("git rm -q --cached a", 2),
        ("touch b; git add -N b", 1),
        ("git init -q nested; touch nested/file", 1),
        ("for n in $(seq 100); do touch new$n; done", 100),
        ("git update-index --split-index; printf edit >a", 1),
        ("git update-index --index-version 4; printf edit >dir/x", 1),
        ("git sparse-checkout set --sparse-index dir/deep; printf edit >a", 1),
        ("git switch -q --detach", 0),
    ];
    for (round, (change, count)) in changes.into_iter().enumerate() {
        let (branch, folder) = (format!("b{round}"), world.root.join(format!("w{round}")));
        world.git(&["worktree", "add", "-q", "-b", &branch, folder.to_str().unwrap()]);
        // Files that are older than the index need no look by git.
        let script = format!(
            "git ls-files -z | xargs -0 touch -t 202001010000 --; git update-index -q --refresh; {change}"
        );
        world.command("sh", &["-ec", &script]).current_dir(&folder).assert().success();
        let git = Git::at(folder);
        let status = git.status_at(&branch, &head, &tree).unwrap();
        assert_eq!((&status, status.changes.len()), (&git.status().unwrap(), count), "{change}");
    }
}

#[test]
fn forks_read_together_equal_those_read_one_by_one() {
    let world = World::bare();
    let script = "
        c() { echo $1 >$1; git add -- $1; git commit -qm $1; }
        git branch fresh; c m1; git switch -qc old; c o1; c :o2:x
        git switch -q main; c m2; git switch -qc merged; c g1
        git switch -q main; c m3; git switch -q merged; git merge -q --no-edit main; c g2
        git switch -qc empty main; git commit -q --allow-empty -m e
        git switch -qc landed main; c l1; git switch -q main; git merge -q --no-ff --no-edit landed
        git branch same; git switch -q --orphan alien; c x1; git switch -q main";
    world.command("sh", &["-ec", script]).env("GIT_LITERAL_PATHSPECS", "1").assert().success();
    let (git, base) = (Git::at(&world.repo), world.git(&["rev-parse", "main"]));
    let heads = world.git(&[
        "rev-parse",
        "same",
        "old",
        "old",
        "empty",
        "merged",
        "landed",
        "fresh",
        "alien",
    ]);
    let heads: Vec<&str> = heads.lines().collect();
    for heads in (1..=heads.len()).map(|count| &heads[..count]) {
        for (head, fork) in heads.iter().zip(git.forks(&base, heads).unwrap()) {
            let counts =
                world.git(&["rev-list", "--left-right", "--count", &format!("{head}...{base}")]);
            assert_eq!(format!("{}\t{}", fork.ahead, fork.behind), counts);
            assert_eq!(
                fork.commit,
                git.merge_base(head, &base)
                    .unwrap()
                    .map(|id| id.to_string())
                    .unwrap_or(base.clone())
            );
            assert_eq!(fork.changed, git.changed(&fork.commit, head).unwrap());
            assert_eq!(fork.tree, git.tree(head).unwrap());
        }
    }
}
