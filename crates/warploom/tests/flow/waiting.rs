//! Ways to hold tasks back and to make them meet, and the smallest executor.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{self, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use warploom::{Context, Dependencies, Result};

/// What takes longer than this is taken never to happen.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// A host task that keeps its data until this is opened or dropped.
pub struct Gate(mpsc::Sender<()>);

impl Gate {
    pub fn holding(ctx: &Context, data: impl Dependencies) -> Result<Self> {
        let (gate, opened) = mpsc::channel();
        ctx.host_task(data, move |_| _ = opened.recv())?;
        Ok(Self(gate))
    }

    pub fn open(self) {
        self.0.send(()).expect("its task is waiting");
    }
}

/// Nobody leaves it until all have come.
pub struct Meeting {
    absent: Mutex<usize>,
    arrived: Condvar,
}

impl Meeting {
    pub const fn of(members: usize) -> Self {
        Self {
            absent: Mutex::new(members),
            arrived: Condvar::new(),
        }
    }

    pub fn attend(&self) {
        let mut absent = self.absent.lock();
        *absent -= 1;
        self.arrived.notify_all();
        (self.arrived).wait_while_for(&mut absent, |absent| *absent > 0, PATIENCE);
        assert_eq!(*absent, 0, "some never came");
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    let (mut future, waker) = (pin!(future), Arc::new(Unpark(thread::current())).into());
    loop {
        match future.as_mut().poll(&mut task::Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => thread::park(),
        }
    }
}

pub fn is_pending(future: &mut (impl Future + Unpin)) -> bool {
    let polled = pin!(future).poll(&mut task::Context::from_waker(Waker::noop()));
    polled.is_pending()
}

/// The watchdog ends a wait for what never comes.
pub fn wait_until(is_so: impl Fn() -> bool) {
    while !is_so() {
        thread::sleep(Duration::from_millis(1));
    }
}
