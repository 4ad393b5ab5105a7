//! A git repository of the working tree as it is now.
//!
//! The checkout itself will not do as a dependency: its commits lack what is uncommitted, and it may
//! be shallow or have no branch.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::capture::{capture, without_variables};

/// Makes the repository in a new folder, and returns its one commit. Ignored files are left out.
pub fn take(checkout: &Path, folder: &Path) -> Result<String> {
    fs::create_dir(folder)?;
    let git = |tree: &Path, arguments: &[&str]| {
        // In a hook, git's own variables would name the checkout's repository and index.
        let mut git = without_variables(Command::new("git"), &["GIT_"]);
        git.env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            git.env(format!("GIT_{role}_NAME"), "xtask");
            git.env(format!("GIT_{role}_EMAIL"), "");
        }
        git.env("GIT_DIR", folder.join(".git"))
            .env("GIT_WORK_TREE", tree);
        capture(git.current_dir(tree).args(arguments))
    };
    git(folder, &["init", "--initial-branch=main"])?;
    git(checkout, &["add", "--all"])?;
    git(folder, &["commit", "--message=Snapshot"])?;
    git(folder, &["reset", "--hard"])?;
    Ok(git(folder, &["rev-parse", "HEAD"])?
        .stdout
        .trim()
        .to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_snapshot_has_the_working_tree_and_leaves_the_checkout_alone() {
        let folder = tempfile::tempdir().unwrap();
        let [files, checkout, copy] =
            ["files", "checkout", "copy"].map(|name| folder.path().join(name));
        fs::create_dir(&files).unwrap();
        for (name, text) in [
            (".gitignore", "/ignored"),
            ("edited", "old"),
            ("deleted", "old"),
        ] {
            fs::write(files.join(name), text).unwrap();
        }
        take(&files, &checkout).unwrap();
        let git = |arguments: &[&str]| {
            let mut git = without_variables(Command::new("git"), &["GIT_"]);
            capture(git.current_dir(&checkout).args(arguments))
                .unwrap()
                .stdout
        };
        git(&["checkout", "--detach"]);
        fs::remove_file(checkout.join("deleted")).unwrap();
        for name in ["edited", "added", "ignored"] {
            fs::write(checkout.join(name), "new").unwrap();
        }

        take(&checkout, &copy).unwrap();
        let found = ["edited", "added", "deleted", "ignored"]
            .map(|name| fs::read_to_string(copy.join(name)).ok());
        assert_eq!(
            found.each_ref().map(Option::as_deref),
            [Some("new"), Some("new"), None, None]
        );
        assert_eq!(
            git(&["status", "--porcelain"]),
            " D deleted\n M edited\n?? added\n"
        );
    }
}
