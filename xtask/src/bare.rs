//! Runs a program on a Linux system that has nothing else.
//!
//! Its root folder holds only the program, the libraries that it is linked to, and an empty home that
//! is read-only. So no search can find another library, wherever it looks.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::capture::capture;
use crate::command::run;

/// Root would ignore the home's permissions.
const NOBODY: u32 = 65534;

/// Fills the new folder `root`, and returns the command that runs `program` there.
pub fn command(program: &Path, root: &Path) -> Result<Command> {
    let linked = capture(
        Command::new("ldd")
            .env_remove("LD_LIBRARY_PATH")
            .arg(program),
    )?
    .stdout;
    for library in linked
        .split_whitespace()
        .filter_map(|word| word.strip_prefix('/'))
    {
        let copy = root.join(library);
        fs::create_dir_all(copy.parent().expect("it is under the root"))?;
        fs::copy(Path::new("/").join(library), copy)
            .with_context(|| format!("cannot copy /{library}"))?;
    }
    fs::copy(program, root.join("program"))?;
    fs::create_dir(root.join("home"))?;
    run(Command::new("chmod").args(["-R", "a+rX"]).arg(root))?;
    run(Command::new("chmod").arg("a-w").arg(root.join("home")))?;

    // Containers often deny root a user namespace, and only root can do without one.
    let is_root = capture(Command::new("id").arg("-u"))?.stdout.trim() == "0";
    let mut command = Command::new(if is_root { "chroot" } else { "unshare" });
    if is_root {
        command.arg(format!("--userspec={NOBODY}:{NOBODY}"));
    } else {
        command.args([&format!("--map-user={NOBODY}"), "--root"]);
    }
    command.arg(root).arg("/program").env_clear();
    command.envs([("HOME", "/home"), ("PATH", "/usr/bin:/bin:/usr/sbin:/sbin")]);
    Ok(command)
}
