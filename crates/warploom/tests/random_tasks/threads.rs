//! Sixteen threads that submit to one context.

use std::sync::{Barrier, Mutex};
use std::thread;

use fastrand::Rng;

use crate::census::Census;
use crate::model::Expected;
use crate::part::{Form, Part, SLOTS};
use crate::program::{Access, Adder, Blend, Program, Reading, Runner, Step, Task, Work};
use crate::rig::Rig;
use crate::run::{Company, Run, block_on};
use crate::{Trial, generate};

pub const THREADS: usize = 16;

/// Calls `body` with the number of each thread, all at once.
fn on_each_thread<T: Send>(body: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, body) = (&Barrier::new(THREADS), &body);
    thread::scope(|scope| {
        let spawn = |number| {
            scope.spawn(move || {
                start.wait();
                body(number)
            })
        };
        let threads: Vec<_> = (0..THREADS).map(spawn).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap())
            .collect()
    })
}

/// One program on shared data, whose steps the threads take in turn.
pub const IN_TURN: Trial = Trial {
    programs: |rig, seed| vec![generate::program(seed, rig.places.len(), 150)],
    run: |rig, programs, seed| {
        let program = &programs[0];
        rig.set_mishaps(program.mishap_period, seed);
        let baton = Mutex::new((
            Run::new(rig, program, Company::Alone),
            program.steps.iter().enumerate(),
        ));
        on_each_thread(|_| {
            for _ in 0..program.steps.len().div_ceil(THREADS) {
                let (run, steps) = &mut *baton.lock().unwrap();
                steps
                    .next()
                    .inspect(|(number, step)| run.take_numbered(*number, step));
                thread::yield_now();
            }
        });
        let (mut run, _) = baton.into_inner().unwrap();
        run.end();
        run.census
    },
};

/// A program for each thread, with data of its own, and nothing to order them.
pub const APART: Trial = Trial {
    programs: |rig, seed| {
        let seeds = (0..THREADS as u64).map(|thread| seed * THREADS as u64 + thread);
        seeds
            .map(|seed| generate::program(seed, rig.places.len(), 50))
            .collect()
    },
    run: |rig, programs, _| {
        let runs = on_each_thread(|thread| {
            let mut run = Run::new(rig, &programs[thread], Company::Shared);
            run.take_all(&programs[thread].steps);
            run
        });
        finish_together(rig, runs)
    },
};

fn finish_together(rig: &Rig, mut runs: Vec<Run<'_>>) -> Census {
    let mut last = runs.pop().unwrap();
    for run in runs {
        last.model.ledger.absorb(run.model.ledger);
        last.census.absorb(run.census);
    }
    last.finish(|| rig.ctx.finish());
    last.census
}

/// Constant words, a matrix with a column for each thread, and bins that all threads add to.
const SHARED: [(usize, usize); 3] = [(SOURCE, 1500), (MATRIX, HEIGHT * THREADS), (BINS, 40)];
const SOURCE: usize = 0;
const MATRIX: usize = 1;
const BINS: usize = 2;
const HEIGHT: usize = 24;

/// Shared data with nothing to order the threads, whose work is disjoint or commutes.
pub const TOGETHER: Trial = Trial {
    programs: |rig, seed| {
        let mut rng = Rng::with_seed(seed);
        (0..THREADS)
            .map(|thread| share(&mut rng, thread, rig.places.len()))
            .collect()
    },
    run: |rig, programs, _| {
        let start = |program| {
            let mut run = Run::new(rig, program, Company::Shared);
            SHARED
                .iter()
                .for_each(|&(slot, _)| run.take(&Step::Remake(slot, Some(slot as u32))));
            run
        };
        let first = start(&programs[0]);
        let runs = on_each_thread(|thread| {
            let mut run = start(&programs[thread]);
            run.store = first.store.clone();
            run.take_all(&programs[thread].steps);
            run
        });
        // Each thread's model has only its own changes, and those add up.
        for (slot, len) in SHARED {
            let whole = Part::row(slot, 0..len);
            let values = |run: &Run<'_>| match run.model.read(&run.model.names, &whole) {
                Expected::Values(values) => values,
                other => unreachable!("no task fails: {other:?}"),
            };
            let (old, mut total) = (values(&first), values(&first));
            for (n, new) in runs
                .iter()
                .flat_map(|run| values(run).into_iter().enumerate())
            {
                total[n] = total[n].wrapping_add(new.wrapping_sub(old[n]));
            }
            let found = block_on(first.store.read(&whole, Reading::Copy));
            assert!(found == Ok(total), "{whole:?} is wrong");
        }
        finish_together(rig, runs)
    },
};

fn share(rng: &mut Rng, thread: usize, places: usize) -> Program {
    let run_of = |rng: &mut Rng, len: usize, most: usize| {
        let first = rng.usize(..len);
        first..len.min(first + rng.usize(1..=most))
    };
    let source = |rng: &mut Rng| Part::row(SOURCE, run_of(rng, SHARED[SOURCE].1, 200));
    let column = |rng: &mut Rng| Part {
        slot: MATRIX,
        form: Form::Plane,
        start: 0,
        shape: [1, HEIGHT, THREADS],
        window: [0..1, run_of(rng, HEIGHT, HEIGHT), thread..thread + 1],
    };
    let step = |_| {
        let work = match rng.u32(..10) {
            0..4 => Work::Blend(Blend {
                runner: rng
                    .choice([Runner::Kernel, Runner::Kernel, Runner::Host])
                    .unwrap(),
                from: [source(rng), source(rng)],
                into: (column(rng), Access::Update),
                token: None,
                trap: 0,
            }),
            4..8 => Work::Tally {
                from: rng.clone().choice([source(rng), column(rng)]).unwrap(),
                bins: Part::row(BINS, run_of(rng, SHARED[BINS].1, 3)),
                adder: rng.choice([Adder::Atomic, Adder::Accumulate]).unwrap(),
            },
            _ => {
                return Step::Read(
                    column(rng),
                    rng.choice([Reading::Borrow, Reading::CopyAsync]).unwrap(),
                );
            }
        };
        Step::Submit(Task {
            place: Some(rng.usize(..places)),
            salt: rng.u32(..),
            work,
        })
    };
    let mut lens = [0; SLOTS];
    SHARED.iter().for_each(|&(slot, len)| lens[slot] = len);
    Program {
        lens,
        mishap_period: None,
        steps: (0..40).map(step).collect(),
    }
}
