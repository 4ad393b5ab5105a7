use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use warploom_hal::Signal;

use super::*;

/// Counts its calls, and checks that the jobs it follows have ended.
struct Counted {
    tally: Arc<Tally>,
    after: Vec<Arc<Tally>>,
    skip: bool,
}

#[derive(Default)]
struct Tally {
    early: AtomicU64,
    item_sum: AtomicU64,
    ends: AtomicU64,
}

impl Work for Counted {
    type Scratch = ();

    fn begin(&self) -> ControlFlow<()> {
        let unfinished = self.after.iter().filter(|t| t.ends.load(SeqCst) == 0);
        self.tally.early.store(unfinished.count() as u64, SeqCst);
        match self.skip {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        }
    }

    fn run(&self, items: Range<u64>, _: &mut ()) -> ControlFlow<()> {
        self.tally
            .item_sum
            .fetch_add(items.map(|i| i + 1).sum(), SeqCst);
        thread::yield_now();
        ControlFlow::Continue(())
    }

    fn end(&self) {
        self.tally.ends.fetch_add(1, SeqCst);
    }
}

#[test]
fn random_graphs_run_each_item_once_and_in_order() {
    for (seed, workers) in [(1, 1), (2, 2), (3, 7)] {
        let mut rng = fastrand::Rng::with_seed(seed);
        let pool = Pool::new(NonZero::new(workers).unwrap()).unwrap();
        let mut jobs = Vec::<(Arc<Tally>, Arc<Completion<Counted>>, u64)>::new();
        for n in 0..1500_usize {
            let recent = n.saturating_sub(8)..n;
            let after: Vec<_> = recent.filter(|_| rng.u8(..4) == 0).collect();
            let (tally, items, skip) = (Arc::default(), rng.u64(1..40), rng.u8(..10) == 0);
            let work = Counted {
                tally: Arc::clone(&tally),
                after: after.iter().map(|&j| Arc::clone(&jobs[j].0)).collect(),
                skip,
            };
            let done = pool.submit(work, items, after.iter().map(|&j| &*jobs[j].1));
            jobs.push((tally, done, if skip { 0 } else { items * (items + 1) / 2 }));
        }
        for (_, done, _) in &jobs {
            done.wait().unwrap();
        }
        for (tally, _, item_sum) in &jobs {
            let seen = [&tally.early, &tally.item_sum, &tally.ends].map(|n| n.load(SeqCst));
            assert_eq!(seen, [0, *item_sum, 1], "seed {seed}");
        }
    }
}
