use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{self, Sender};

use super::*;

/// A job that adds up its items, and hands on two more until `depth` runs out.
struct Summing {
    depth: u32,
    items: u64,
    sum: AtomicU64,
    /// Is told the number of items and their sum, at the end.
    ends: Sender<(u64, u64)>,
}

impl Summing {
    fn new(depth: u32, items: u64, ends: &Sender<(u64, u64)>) -> Self {
        let (sum, ends) = (AtomicU64::new(0), ends.clone());
        Self {
            depth,
            items,
            sum,
            ends,
        }
    }
}

impl Work for Summing {
    type Job = Self;
    type Scratch = ();

    fn begin(job: Self, _: &mut Worker<'_, Self>) -> Option<Self> {
        Some(job)
    }

    fn items(&self) -> u64 {
        self.items
    }

    fn run(&self, items: Range<u64>, _: &mut ()) -> ControlFlow<()> {
        self.sum.fetch_add(items.map(|i| i + 1).sum(), SeqCst);
        thread::yield_now();
        ControlFlow::Continue(())
    }

    fn end(&self, worker: &mut Worker<'_, Self>) {
        self.ends.send((self.items, self.sum.load(SeqCst))).unwrap();
        if let Some(depth) = self.depth.checked_sub(1) {
            for items in [self.items + 7, self.items * 3] {
                worker.hand(Self::new(depth, items % 40 + 1, &self.ends));
            }
        }
    }
}

#[test]
fn each_job_runs_each_item_once_and_then_ends_once() {
    for workers in [1, 2, 7] {
        let pool = Pool::<Summing>::new(NonZero::new(workers).unwrap()).unwrap();
        let (ends, ended) = mpsc::channel();
        pool.post(Summing::new(9, 1, &ends));
        drop(ends);
        let check = |&(items, sum): &(u64, u64)| assert_eq!(sum, items * (items + 1) / 2);
        assert_eq!(ended.iter().inspect(check).count(), 1023);
    }
}

#[test]
fn the_workers_of_a_dropped_pool_finish_its_jobs_and_then_stop() {
    let pool = Pool::<Summing>::new(NonZero::new(5).unwrap()).unwrap();
    let (board, (ends, ended)) = (Arc::downgrade(&pool.board), mpsc::channel());
    pool.post(Summing::new(6, 1, &ends));
    drop((pool, ends));
    assert_eq!(ended.iter().count(), 127);
    let watchdog = Instant::now() + Duration::from_secs(120);
    while board.strong_count() > 0 {
        assert!(Instant::now() < watchdog, "a worker lingers");
        thread::sleep(Duration::from_millis(1));
    }
}
