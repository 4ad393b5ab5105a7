//! Memory does not grow with the length of a program, and all of it is given back. The counts are the
//! whole process's, so there is one test.
//!
//! `WARPLOOM_TEST_TASKS` sets the length of the short runs, which the long ones are ten times:
//!
//! ```text
//! WARPLOOM_TEST_TASKS=1000000 cargo test --release -p warploom --test scale -- --nocapture
//! ```

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Barrier, mpsc};
use std::time::{Duration, Instant};
use std::{fs, iter, panic, thread};

use warploom::Result;
use warploom::prelude::*;

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);
static PEAK_BYTES: AtomicUsize = AtomicUsize::new(0);

const LEN: usize = 32;
const MODES: [Mode; 2] = [Mode::Stream, Mode::Graph];
const WATCHDOG: Duration = Duration::from_secs(60);

struct Counting;

#[global_allocator]
static COUNTING: Counting = Counting;

// SAFETY: it passes each call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let live = LIVE_BYTES.fetch_add(layout.size(), Relaxed) + layout.size();
        PEAK_BYTES.fetch_max(live, Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

#[kernel]
fn add(i: usize, x: &[u32], y: &mut [u32]) {
    y[i] += x[i];
}

#[kernel]
fn sum(i: usize, x: &[u32], total: Reduce<u32, Sum>) {
    total.push(x[i]);
}

#[actor]
fn tally(_: Actor<u32>, total: &mut u32, step: u32) -> u32 {
    *total += step;
    *total
}

/// A context, with data that a long program keeps using.
struct Bench {
    ctx: Context,
    /// Never written, so nothing but their ending retires its readers.
    ones: Data<[u32]>,
    count: Data<[u32]>,
    on_the_host: Data<u32>,
}

/// Submits some tasks, which add 1 to each element of the count.
type Job = fn(&Bench) -> Result<()>;

/// Jobs that are repeated in turn. Only the first lets graphs grow to their full size.
const WORKLOADS: [(&str, [Job; 3]); 2] = [
    (
        "launches, reductions, temporaries",
        [Bench::launch, Bench::reduce, Bench::use_a_temporary],
    ),
    (
        "host tasks, failures, recordings",
        [Bench::use_the_host, Bench::fail, Bench::record],
    ),
];

impl Bench {
    fn new(place: Place, mode: Mode) -> Result<Self> {
        let ctx = Context::builder().place(place).mode(mode).build()?;
        let (ones, count) = (ctx.data(vec![1; LEN]), ctx.data(vec![0; LEN]));
        let on_the_host = ctx.scalar(0);
        Ok(Self {
            ctx,
            ones,
            count,
            on_the_host,
        })
    }

    fn launch(&self) -> Result<()> {
        self.ctx.parallel_for(LEN, add(&self.ones, &self.count))
    }

    fn reduce(&self) -> Result<()> {
        let (first, rest) = (self.count.at(0)?, self.count.part(1..)?);
        self.ctx
            .parallel_for(1, sum(&self.ones, &first).accumulate(&first))?;
        self.ctx.parallel_for(LEN - 1, add(&self.ones, &rest))
    }

    fn use_the_host(&self) -> Result<()> {
        let data = (self.ones.input(), self.on_the_host.in_out());
        self.ctx.host_task(data, |(ones, word)| *word ^= ones[0])?;
        self.launch()
    }

    /// Nobody reads the errors.
    fn fail(&self) -> Result<()> {
        let spoilt = self.ctx.data(vec![0; LEN]);
        self.ctx.parallel_for(LEN + 1, add(&self.ones, &spoilt))?;
        self.ctx.parallel_for(LEN, add(&self.count, &spoilt))?;
        // Unlike `panic!`, this prints nothing.
        self.ctx
            .host_task(self.ones.input(), |_| panic::resume_unwind(Box::new("no")))?;
        self.launch()
    }

    fn use_a_temporary(&self) -> Result<()> {
        let temporary = self.ctx.empty::<[u32]>(LEN)?;
        temporary.copy_from(&self.ones)?;
        self.ctx.parallel_for(LEN, add(&temporary, &self.count))
    }

    fn record(&self) -> Result<()> {
        let ones = self.ctx.data(vec![1; LEN]);
        let recording = self
            .ctx
            .record(|ctx| ctx.parallel_for(LEN, add(&ones, &self.count)))?;
        recording.replay()
    }

    /// Repeats jobs until they have made `tasks`, and checks the count.
    fn run(&self, jobs: &[Job], tasks: u64) -> Result<()> {
        let (before, end) = (self.count.to_vec()?[0], self.ctx.counters().tasks + tasks);
        let mut done = 0;
        while self.ctx.counters().tasks < end {
            jobs.iter().try_for_each(|job| job(self))?;
            done += jobs.len() as u32;
        }
        iter::from_fn(|| self.ctx.finish().err()).for_each(drop);
        assert_eq!(self.count.to_vec()?, [before + done; LEN]);
        Ok(())
    }

    /// Holds up the tasks that use the ones, until they fill the window and submission stops.
    ///
    /// The peak depends on how far submission gets ahead, so this takes that out of the hands of the
    /// system's scheduler.
    fn stall(&self) -> Result<()> {
        let ctx = self.ctx.clone();
        self.ctx.host_task(self.ones.in_out(), move |_| {
            let mut seen = 0;
            while seen != ctx.counters().tasks {
                seen = ctx.counters().tasks;
                thread::sleep(Duration::from_millis(200));
            }
        })
    }

    fn peak_bytes(&self, jobs: &[Job], tasks: u64) -> Result<usize> {
        PEAK_BYTES.store(0, Relaxed);
        self.stall()?;
        self.run(jobs, tasks)?;
        Ok(PEAK_BYTES.load(Relaxed))
    }
}

#[test]
fn memory_is_bounded_and_given_back() -> Result<()> {
    dropping_with_work_in_flight_leaks_nothing()?;
    groups_of_actors_come_and_go()?;
    ten_times_the_tasks_take_the_same_memory()
}

fn ten_times_the_tasks_take_the_same_memory() -> Result<()> {
    let tasks = std::env::var("WARPLOOM_TEST_TASKS").map_or(10_000, |tasks| tasks.parse().unwrap());
    let mut grew = Vec::new();
    for (mode, (name, jobs)) in MODES
        .into_iter()
        .flat_map(|mode| WORKLOADS.map(|workload| (mode, workload)))
    {
        let bench = Bench::new(Place::simulated(1), mode)?;
        // This compiles the kernels, and fills the bounded caches of graphs and blocks.
        bench.peak_bytes(&jobs, 10_000)?;
        let (short, long) = (
            bench.peak_bytes(&jobs, tasks)?,
            bench.peak_bytes(&jobs, 10 * tasks)?,
        );
        println!(
            "{name:>34} {mode:>6}: {short:>8} bytes for {tasks} tasks, {long:>8} for ten times as many"
        );
        grew.extend((long > short + short / 10).then_some((name, mode)));
    }
    assert!(grew.is_empty(), "the peak grew by over 10% for {grew:?}");
    Ok(())
}

/// The threads of this process, where the system lists them.
fn threads() -> Option<usize> {
    Some(fs::read_dir("/proc/self/task").ok()?.count())
}

/// Drops data, actors, futures and their context while a host task holds up all their work.
fn abandon(place: Place, mode: Mode) -> Result<()> {
    let bench = Bench::new(place, mode)?;
    let first = bench.ctx.place().get(0).expect("a place has a member");
    let actors = bench.ctx.on(first).spawn(con(1), tally(&bench.ones))?;
    actors[0].pause(WATCHDOG)?;
    drop((actors[0].try_ask(1)?, actors[1].ask_async(1), actors));
    let (release, held) = mpsc::channel::<()>();
    bench
        .ctx
        .host_task(bench.ones.in_out(), move |_| _ = held.recv())?;
    for job in WORKLOADS.into_iter().flat_map(|(_, jobs)| jobs) {
        job(&bench)?;
    }
    drop(bench.count.to_vec_async());
    // A task that holds its own datum must not keep the context alive.
    let (count, Bench { ctx, ones, .. }) = (bench.count.clone(), bench);
    ctx.host_task(count.input(), move |_| assert_eq!(count.len(), LEN))?;
    drop((ones, release, ctx));
    Ok(())
}

fn dropping_with_work_in_flight_leaks_nothing() -> Result<()> {
    let threads_before = threads();
    // On a thread that then ends, so that what it keeps for itself goes too.
    let abandon_all = || -> Result<()> {
        let places = [Place::cpu(), Place::cpu_interp(), Place::simulated(2)].into_iter();
        let mut cases = places.flat_map(|place| MODES.map(|mode| (place.clone(), mode)));
        thread::spawn(move || cases.try_for_each(|(place, mode)| abandon(place, mode)))
            .join()
            .unwrap()?;
        eventually("threads remain", || threads() == threads_before);
        Ok(())
    };
    grow_the_table_of_sleepers();
    // The first time makes what a process makes once.
    abandon_all()?;
    let bytes_before = LIVE_BYTES.load(Relaxed);
    abandon_all()?;
    eventually("memory remains", || {
        LIVE_BYTES.load(Relaxed) <= bytes_before
    });
    Ok(())
}

/// `parking_lot` has a table that grows with the most threads that have been alive and slept, and is
/// never freed.
fn grow_the_table_of_sleepers() {
    let sleepers = 64 + 16 * thread::available_parallelism().map_or(1, usize::from);
    let (all_have_slept, lock) = (Barrier::new(sleepers), parking_lot::Mutex::new(()));
    thread::scope(|scope| {
        for _ in 0..sleepers {
            scope.spawn(|| {
                parking_lot::Condvar::new().wait_for(&mut lock.lock(), Duration::from_millis(1));
                all_have_slept.wait();
            });
        }
    });
}

/// There are more of them than a device holds at once.
fn groups_of_actors_come_and_go() -> Result<()> {
    const GROUPS: usize = 1100;
    let ctx = Context::builder().place("sim:0".parse()?).build()?;
    let totals = ctx.data(vec![1]);
    let come_and_go = |_| {
        let actors = ctx.spawn(con(1), tally(&totals))?;
        assert_eq!(actors[0].ask(2, WATCHDOG)?, 3);
        actors.stop(WATCHDOG)
    };
    (0..10).try_for_each(come_and_go)?;
    let bytes_before = LIVE_BYTES.load(Relaxed);
    (0..GROUPS).try_for_each(come_and_go)?;
    // The type of each id is remembered, in a vector that doubles.
    let allowed = bytes_before + 2 * GROUPS * size_of::<u64>();
    eventually("groups remain", || LIVE_BYTES.load(Relaxed) <= allowed);
    Ok(())
}

/// Threads end in their own time.
fn eventually(otherwise: &str, holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < WATCHDOG, "{otherwise}");
        thread::sleep(Duration::from_millis(1));
    }
}
