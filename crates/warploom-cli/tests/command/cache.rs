//! `warploom cache`.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

use crate::rig::{PROGRAM, Run, copy_of_warploom, finish, warploom};

const ENTRY: &str = "// NVRTC 13.0 a key\0a cubin";
const NOBODY: u32 = 65534;

fn cache(root: &Path, arguments: &[&str]) -> Run {
    finish(
        warploom(&["cache"])
            .args(arguments)
            .env("WARPLOOM_CACHE_DIR", root),
    )
}

fn write(root: &Path, file: &str, contents: &str) {
    let path = root.join(file);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
}

#[test]
fn only_entries_are_counted_and_deleted() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    let ours = [
        ("cuda/0123456789abcdef.entry", ENTRY),
        ("cuda/0123456789abcdef.77-0.draft", "// NV"),
    ];
    let others = [
        ("thesis.tex", "words"),
        ("0123456789abcdef.entry", ENTRY),
        ("cuda/kernel.cu", ENTRY),
        ("cuda/diary.entry", ENTRY),
        ("cuda/0123456789abcdef.entry.saved", ENTRY),
        ("cuda/0123456789abcdef.first.draft", ENTRY),
        ("cuda/1111111111111111.entry", "Dear diary"),
        ("cuda/2222222222222222.entry/0123456789abcdef.entry", ENTRY),
    ];
    for (file, contents) in ours.iter().chain(&others) {
        write(root, file, contents);
    }
    let link = root.join("cuda/3333333333333333.entry");
    symlink("kernel.cu", &link).unwrap();

    let shown = root.join("cuda").display().to_string();
    assert_eq!(
        cache(root, &[]).passed(),
        format!("folder   {shown}\nkernels  2\nsize     32 B\n")
    );
    assert_eq!(
        cache(root, &["clear"]).passed(),
        format!("deleted 2 kernels (32 B) from {shown}\n")
    );
    assert!(ours.iter().all(|(file, _)| !root.join(file).exists()));
    for (file, contents) in others {
        assert_eq!(fs::read_to_string(root.join(file)).unwrap(), contents);
    }
    assert!(link.is_symlink());
}

#[test]
fn a_missing_folder_is_empty_and_is_not_made() {
    let folder = tempdir().unwrap();
    let root = folder.path().join("absent");
    assert!(cache(&root, &[]).passed().contains("kernels  0\n"));
    assert!(
        cache(&root, &["clear"])
            .passed()
            .starts_with("deleted 0 kernels")
    );
    assert!(!root.exists());
}

#[test]
fn the_folder_is_in_the_users_cache_by_default() {
    let shown = finish(warploom(&["cache"]).env("XDG_CACHE_HOME", "/no/cache")).passed();
    assert!(
        shown.starts_with("folder   /no/cache/warploom/cuda\n"),
        "{shown}"
    );
}

#[test]
fn a_file_in_place_of_the_folder_is_an_error() {
    let folder = tempdir().unwrap();
    write(folder.path(), "file", "words");
    let file = folder.path().join("file");
    cache(&file, &["clear"]).failed_with("file/cuda: Not a directory");
    assert_eq!(fs::read_to_string(file).unwrap(), "words");
}

#[test]
fn a_read_only_folder_is_shown_but_not_cleared() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    let entry = "cuda/0123456789abcdef.entry";
    write(root, entry, ENTRY);
    let set_mode = |path: &str, mode| {
        fs::set_permissions(root.join(path), Permissions::from_mode(mode)).unwrap()
    };
    // Root ignores permissions, and another user may not be able to reach the build's folder.
    let is_root = root.metadata().unwrap().uid() == 0;
    assert!(
        Command::new("cp")
            .arg(PROGRAM)
            .arg(root)
            .status()
            .unwrap()
            .success()
    );
    for (path, mode) in [
        (".", 0o755),
        ("warploom", 0o755),
        (entry, 0o444),
        ("cuda", 0o555),
    ] {
        set_mode(path, mode);
    }
    let run = |arguments: &[&str]| {
        let mut command = copy_of_warploom(&root.join("warploom"), arguments);
        if is_root {
            command.uid(NOBODY).gid(NOBODY);
        }
        finish(command.env("WARPLOOM_CACHE_DIR", root))
    };

    assert!(run(&["cache"]).passed().contains("kernels  1\n"));
    let cleared = run(&["cache", "clear"]);
    cleared.failed_with("abcdef.entry: Permission denied");
    assert!(cleared.stdout.starts_with("deleted 0 kernels"));
    set_mode(entry, 0);
    run(&["cache"]).failed_with("left out 1 file: cannot read");
    assert!(root.join(entry).exists());
    set_mode("cuda", 0o755);
}
