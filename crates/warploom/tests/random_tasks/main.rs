//! Seeded random programs of tasks, which must give the results of running the tasks one by one.
//!
//! A [`model`] on the host knows whether each element has a value, is spoilt or is unwritten. It
//! checks every read and every refusal, and that `finish` reports just the errors that nobody read.
//! It cannot foresee a failed allocation or transfer, so with those a read may also give that error.
//!
//! Each test is a mode, with or without a tight memory limit, and runs each seed on several mixes
//! of places, parts of places and grids, from one thread and from sixteen.
//! `WARPLOOM_TEST_SEEDS=FIRST..END` runs other seeds than the few that suit CI:
//!
//! ```text
//! WARPLOOM_TEST_SEEDS=0..10000 cargo test --release -p warploom --test random_tasks -- --nocapture
//! ```

#[macro_use]
mod store;

mod census;
mod gauge;
mod generate;
mod kernels;
mod ledger;
mod model;
mod part;
mod program;
mod rig;
mod run;
mod submit;
mod threads;

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use warploom::{Context, Engine, ErrorKind, Mode, Place};
use warploom_testkit::{Need, skip};

use census::Subject::{self, *};
use census::{ANYWHERE, Census};
use program::Program;
use rig::{Rig, TIGHT};
use run::{Company, Run};

const WATCHDOG: Duration = Duration::from_secs(300);

/// A way to make programs from a seed, and to run and check them.
#[derive(Clone, Copy)]
struct Trial {
    programs: fn(&Rig, u64) -> Vec<Program>,
    run: fn(&Rig, &[Program], u64) -> Census,
}

const ONE_THREAD: Trial = Trial {
    programs: |rig, seed| vec![generate::program(seed, rig.places.len(), 150)],
    run: |rig, programs, seed| {
        rig.set_mishaps(programs[0].mishap_period, seed);
        let mut run = Run::new(rig, &programs[0], Company::Alone);
        run.take_all(&programs[0].steps);
        run.census
    },
};

const MANY_THREADS: [Trial; 3] = [threads::IN_TURN, threads::APART, threads::TOGETHER];

fn chosen_seeds() -> Option<Range<u64>> {
    let range = std::env::var("WARPLOOM_TEST_SEEDS").ok()?;
    let (first, end) = range.split_once("..").expect("a range such as 0..1000");
    Some(first.parse().unwrap()..end.parse().unwrap())
}

/// Runs a trial on a thread of its own, and shows its programs if it fails or hangs.
fn watch(rig: &Arc<Rig>, trial: Trial, seed: u64) -> Census {
    let programs: Arc<[Program]> = (trial.programs)(rig, seed).into();
    let (sender, receiver) = mpsc::channel();
    let shared = (Arc::clone(rig), Arc::clone(&programs));
    thread::spawn(move || {
        let (rig, programs) = shared;
        let mut census = (trial.run)(&rig, &programs, seed);
        // A grid's range has a limit of its own, beside those of its devices.
        let has_grids = rig.places.iter().any(|place| place.len() > 1);
        if let Some(limit) = rig.limit.filter(|_| !has_grids) {
            let peak = rig.take_peak_bytes();
            assert!(peak <= limit, "a device held {peak} bytes at once");
            census.add(FullMemories, peak > limit / 2);
        }
        census.add(Programs, programs.len() as u64);
        sender.send(census)
    });
    receiver.recv_timeout(WATCHDOG).unwrap_or_else(|error| {
        programs.iter().for_each(|program| eprintln!("{program}"));
        match error {
            RecvTimeoutError::Timeout => panic!("seed {seed} hangs on {rig}"),
            RecvTimeoutError::Disconnected => panic!("seed {seed} fails on {rig}"),
        }
    })
}

/// Runs the trials for each seed, and checks that the default seeds reach each of `subjects`.
fn check(rig: Rig, trials: &[Trial], default_seeds: u64, subjects: &[Subject]) {
    let (rig, mut census) = (Arc::new(rig), Census::default());
    let before = rig.ctx.counters();
    for seed in chosen_seeds().unwrap_or(0..default_seeds) {
        trials
            .iter()
            .for_each(|&trial| census.absorb(watch(&rig, trial, seed)));
    }
    census.add_counters(&before, &rig.ctx.counters());
    print!("{rig}:\n{census}");
    if chosen_seeds().is_none() {
        census.assert_has(subjects);
    }
}

/// What programs must reach on a rig, given whether it has a device with a memory of its own.
fn subjects(rig: &Rig, has_device: bool) -> Vec<Subject> {
    let is_tight = rig.limit.is_some();
    let conditional = [
        (GraphsUpdated, rig.mode == Mode::Graph),
        (RefusedAsTooLarge, is_tight),
        (MishapsRead, has_device),
        (Evictions, has_device && is_tight),
    ];
    let due = conditional
        .into_iter()
        .filter_map(|(subject, is_due)| is_due.then_some(subject));
    due.chain(ANYWHERE.iter().copied()).collect()
}

fn check_without_a_gpu(mode: Mode, limit: Option<usize>) {
    let rig = Rig::new(mode, limit);
    if rig.ctx.on(&Place::cpu()).engine() != Engine::Jit {
        skip(Need::Cpu, "there is no libLLVM, so every place interprets");
    }
    let hosts = [Place::cpu(), Place::cpu_interp()];
    for host in hosts.chunks(1) {
        check(rig.on(host), &[ONE_THREAD], 16, &subjects(&rig, false));
    }
    let simulated: Vec<_> = Place::simulated(3).iter().cloned().collect();
    let mixed = [&simulated[..2], &hosts].concat();
    let mut subjects = subjects(&rig, true);
    subjects.extend(limit.map(|_| FullMemories));
    check(rig.on(&simulated), &[ONE_THREAD], 24, &subjects);
    check(rig.on(&mixed), &[ONE_THREAD], 24, &subjects);
    check(
        rig.on(&mixed),
        &MANY_THREADS,
        3,
        &[ValuesRead, FaultsRead, Replays],
    );
    check_grids(
        &rig,
        &[
            "sim:0..3",
            "[sim:1/split2:1, sim:1/split2:0]",
            "[cpu/split2:0, cpu-interp]",
            "sim:2",
            "cpu/split2:1",
        ],
        24,
    );
}

/// No two of the places have the same first member, so a task's place says if a device can loop it.
fn check_grids(rig: &Rig, names: &[&str], default_seeds: u64) {
    let places: Vec<Place> = names.iter().map(|name| name.parse().unwrap()).collect();
    let subjects = [subjects(rig, true), vec![TasksOnGrids]].concat();
    check(rig.on(&places), &[ONE_THREAD], default_seeds, &subjects);
    check(
        rig.on(&places),
        &MANY_THREADS,
        1,
        &[ValuesRead, TasksOnGrids],
    );
}

fn check_with_gpu(gpu: Place, need: Need, mode: Mode, limit: Option<usize>) {
    if let Err(error) = Context::builder().place(gpu.clone()).build() {
        assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");
        return skip(need, error);
    }
    let rig = Rig::new(mode, limit).on(&[gpu.clone(), Place::cpu_interp()]);
    check(rig.clone(), &[ONE_THREAD], 16, &subjects(&rig, true));
    check(rig.clone(), &MANY_THREADS, 1, &[ValuesRead, FaultsRead]);
    let [first, second] = [0, 1].map(|half| format!("{gpu}/split2:{half}"));
    let streams = gpu.partition(warploom::Scope::Stream).unwrap();
    let stream = streams[1.min(streams.len() - 1)].to_string();
    check_grids(
        &rig,
        &[&format!("[{first}, {second}]"), &second, &stream],
        16,
    );
}

#[test]
fn stream() {
    check_without_a_gpu(Mode::Stream, None);
}

#[test]
fn stream_tight() {
    check_without_a_gpu(Mode::Stream, TIGHT);
}

#[test]
fn graph() {
    check_without_a_gpu(Mode::Graph, None);
}

#[test]
fn graph_tight() {
    check_without_a_gpu(Mode::Graph, TIGHT);
}

#[test]
fn cuda_stream_tight() {
    check_with_gpu(Place::cuda(0), Need::Cuda, Mode::Stream, TIGHT);
}

#[test]
fn cuda_graph() {
    check_with_gpu(Place::cuda(0), Need::Cuda, Mode::Graph, None);
}

#[test]
fn wgpu_stream_tight() {
    check_with_gpu(Place::wgpu(0), Need::Wgpu, Mode::Stream, TIGHT);
}

#[test]
fn wgpu_graph() {
    check_with_gpu(Place::wgpu(0), Need::Wgpu, Mode::Graph, None);
}
