//! Times builds.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::samples::Samples;
use super::{FIRST, build, on_cpu};
use crate::capture::capture;
use crate::first_program::ANSWER;
use crate::scratch::{Profile, Scratch};

const CLEAN_TARGET: Duration = Duration::from_secs(120);
const REBUILD_TARGET: Duration = Duration::from_secs(5);
const EDITS: u32 = 5;

const FIFTY: &str = "fifty";
const KERNELS: usize = 50;
/// The first is the one that is edited.
const FILES: [(&str, &str); 6] = [
    (
        "vectors.rs",
        include_str!("../../programs/fifty/vectors.rs"),
    ),
    ("grids.rs", include_str!("../../programs/fifty/grids.rs")),
    (
        "integers.rs",
        include_str!("../../programs/fifty/integers.rs"),
    ),
    (
        "science.rs",
        include_str!("../../programs/fifty/science.rs"),
    ),
    (
        "threads.rs",
        include_str!("../../programs/fifty/threads.rs"),
    ),
    ("main.rs", include_str!("../../programs/fifty/main.rs")),
];
/// The body of the kernel whose result the program prints, with `a`, `x[i]` and `y[i]` all 1.
const EDITED: &str = "y[i] += a * x[i];";

pub fn clean(scratch: &Scratch, builds: usize) -> Result<()> {
    let once = |_| {
        capture(&mut scratch.cargo("clean"))?;
        let time = timed_build(scratch, FIRST, Profile::Release)?;
        let printed = capture(&mut on_cpu(scratch, FIRST, Profile::Release))?.stdout;
        ensure!(
            printed.split(' ').next() == Some(ANSWER),
            "the program wrote {printed:?}"
        );
        Ok(time)
    };
    let times: Samples = (0..builds).map(once).collect::<Result<_>>()?;
    times.report("clean release build", CLEAN_TARGET);
    Ok(())
}

pub fn after_an_edit(scratch: &Scratch) -> Result<()> {
    let sources = scratch.add_crate(FIFTY, &scratch.by_git(), &FILES)?;
    build(scratch, FIFTY, Profile::Debug)?;
    let checked = capture(on_cpu(scratch, FIFTY, Profile::Debug).arg("all"))?.stdout;
    ensure!(
        checked == format!("{KERNELS} kernels agree\n"),
        "the program wrote {checked:?}"
    );

    let (file, original) = FILES[0];
    let once = |edit: u32| {
        // Each edit adds a line, and so moves the file's other kernels.
        let added = "\n    y[i] += x[i];".repeat(edit as usize);
        fs::write(
            sources.join(file),
            original.replacen(EDITED, &format!("{EDITED}{added}"), 1),
        )?;
        let time = timed_build(scratch, FIFTY, Profile::Debug)?;
        let printed = capture(&mut on_cpu(scratch, FIFTY, Profile::Debug))?.stdout;
        ensure!(
            printed == format!("{}\n", 2 + edit),
            "after edit {edit}, the program wrote {printed:?}"
        );
        Ok(time)
    };
    let times: Samples = (1..=EDITS).map(once).collect::<Result<_>>()?;
    times.report(
        &format!("debug rebuild after an edit to one of {KERNELS} kernels"),
        REBUILD_TARGET,
    );
    Ok(())
}

fn timed_build(scratch: &Scratch, name: &str, profile: Profile) -> Result<Duration> {
    let start = Instant::now();
    build(scratch, name, profile)?;
    Ok(start.elapsed())
}
