//! Times programs, in a release build and in a debug build.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::samples::Samples;
use super::{FIRST, build, on_cpu};
use crate::capture::capture;
use crate::first_program::ANSWER;
use crate::scratch::{Profile, Scratch};

const PROFILES: [Profile; 2] = [Profile::Release, Profile::Debug];
const START_TARGET: Duration = Duration::from_millis(150);
const STARTS: usize = 21;

const SPEED: &str = "speed";
/// Processes differ more than the runs within one do.
const TURNS: usize = 15;

pub fn first_result(scratch: &Scratch) -> Result<()> {
    for profile in PROFILES {
        build(scratch, FIRST, profile)?;
        let once = |_| time_to_answer(on_cpu(scratch, FIRST, profile));
        let times: Samples = (0..STARTS).map(once).collect::<Result<_>>()?;
        times.report(&format!("first result, {}", profile.name()), START_TARGET);
    }
    Ok(())
}

fn time_to_answer(mut program: Command) -> Result<Duration> {
    let start = Instant::now();
    let mut child = program.stdout(Stdio::piped()).spawn()?;
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().expect("stdout is piped")).read_line(&mut line)?;
    let time = start.elapsed();
    let status = child.wait()?;
    ensure!(
        status.success() && line == format!("{ANSWER} jit\n"),
        "the program should find {ANSWER} on the JIT, but wrote {line:?} ({status})"
    );
    Ok(time)
}

pub fn kernels(scratch: &Scratch) -> Result<()> {
    let files = [("main.rs", include_str!("../../programs/speed.rs"))];
    scratch.add_crate(SPEED, &scratch.by_git(), &files)?;
    for profile in PROFILES {
        build(scratch, SPEED, profile)?;
    }
    let code = |profile| capture(on_cpu(scratch, SPEED, profile).env("WARPLOOM_PRINT", "llvm"));
    let (release, debug) = (code(Profile::Release)?.stderr, code(Profile::Debug)?.stderr);
    ensure!(
        release.contains("define "),
        "the program showed no LLVM IR, but {release:?}"
    );
    let likeness = if release == debug {
        "the same"
    } else {
        "DIFFERENT"
    };
    println!("the kernels' LLVM IR is {likeness} in release and debug");

    let mut times = BTreeMap::<String, [Vec<Duration>; 2]>::new();
    // They take turns, so that a busy spell falls on both.
    for _ in 0..TURNS {
        for (side, profile) in PROFILES.into_iter().enumerate() {
            for line in capture(&mut on_cpu(scratch, SPEED, profile))?
                .stdout
                .lines()
            {
                let (kernel, nanoseconds) = (line.split_once(' '))
                    .with_context(|| format!("the program wrote {line:?}"))?;
                let time = Duration::from_nanos(nanoseconds.parse()?);
                times.entry(kernel.to_owned()).or_default()[side].push(time);
            }
        }
    }
    for (kernel, sides) in times {
        let [release, debug] = sides.map(Samples::from_iter);
        let ratio = debug.median().div_duration_f64(release.median());
        println!(
            "{kernel}: release {release}, debug {debug}; debug takes {ratio:.2} times as long, target 1"
        );
    }
    Ok(())
}
