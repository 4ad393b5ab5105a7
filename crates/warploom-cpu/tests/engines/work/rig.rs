//! A device with a few small kernels.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use warploom_cpu::CpuDevice;
use warploom_hal::{
    Device, Event, Graph, Guard, HostMemory, KernelId, Launch, Order, Program, Report, Step, Venue,
    View,
};
use warploom_ir::BinaryOp::Add;
use warploom_ir::*;

use crate::harness::{contents, devices, finish, optimised, view_of};
use crate::writing::*;

pub const REQUIRE: KernelId = KernelId(1);
pub const FAIL: KernelId = KernelId(2);

pub struct Rig {
    pub device: CpuDevice,
    add: Program,
    require: Program,
    fail: Program,
    flag_below: Program,
    meet: Program,
}

pub fn rigs(worker_counts: &[u16]) -> impl Iterator<Item = Rig> {
    let devices = worker_counts.iter().flat_map(|&workers| devices(workers));
    devices.map(Rig::new)
}

fn add(b: &mut Builder) {
    let (from, to, amount) = (at(b.buffer(), BLOCK), at(b.buffer(), BLOCK), b.param());
    let old = b.load(from);
    let new = b.binary(Add, old, amount);
    b.store(to, new);
}

fn first_is_below_param(b: &mut Builder) -> Operand {
    let (first, bound) = (at(b.buffer(), word(0)), b.param());
    let first = b.load(first);
    b.compare(CompareOp::Lt, first, bound)
}

fn require(b: &mut Builder) {
    let holds = first_is_below_param(b);
    b.check(holds);
}

fn fail(b: &mut Builder) {
    let holds = b.below(BLOCK, 3);
    b.check(holds);
}

fn flag_below(b: &mut Builder) {
    let (holds, ty) = (first_is_below_param(b), Type::Bool);
    let (memory, index) = (b.buffer_of(ty), word(0));
    b.store(Address { memory, ty, index }, holds);
}

fn meet(b: &mut Builder) {
    let words = b.buffer();
    let (present, attempts) = (at(words, word(0)), at(words, word(1)));
    b.fetch(AtomicOp::Add, present, word(1));
    b.until(|b| {
        // A launch in which nothing changes would be taken for a deadlock.
        b.fetch(AtomicOp::Add, attempts, word(1));
        let seen = b.acquire(present);
        b.equals(seen, 2)
    });
}

fn launch_of(program: &Program, blocks: usize, params: &[u64], views: &[&View]) -> Launch {
    Launch {
        program: program.clone(),
        blocks: blocks as u64,
        params: params.to_vec(),
        views: views.iter().copied().cloned().collect(),
        venue: Venue::default(),
    }
}

impl Rig {
    fn new(device: CpuDevice) -> Self {
        println!("{}", device.info().engine);
        let compile = |write: fn(&mut Builder), id| {
            let mut b = Builder::new("kernel", 1);
            write(&mut b);
            device.compile(&optimised(b), id).unwrap()
        };
        Self {
            add: compile(add, KernelId(0)),
            require: compile(require, REQUIRE),
            fail: compile(fail, FAIL),
            flag_below: compile(flag_below, KernelId(3)),
            meet: compile(meet, KernelId(4)),
            device,
        }
    }

    /// `to[i] = from[i] + amount`, with a block for each word.
    pub fn add(&self, from: &View, to: &View, amount: u64) -> Launch {
        launch_of(&self.add, to.bytes / 8, &[amount], &[from, to])
    }

    /// Fails unless the first word is below `bound`.
    pub fn require(&self, words: &View, bound: u64) -> Launch {
        launch_of(&self.require, 1, &[bound], &[words])
    }

    /// Has no buffer, and fails in block 3 and later ones.
    pub fn fail(&self) -> Launch {
        launch_of(&self.fail, 50, &[], &[])
    }

    /// Sets `flag` to whether the first word is below `bound`.
    pub fn flag_below(&self, words: &View, bound: u64, flag: &View) -> Launch {
        launch_of(&self.flag_below, 1, &[bound], &[words, flag])
    }

    /// Ends only once it and another party are both at the rendezvous.
    pub fn meet(&self, rendezvous: &Rendezvous) -> Launch {
        launch_of(&self.meet, 1, &[], &[&rendezvous.0])
    }

    /// Work that lasts until the host joins the rendezvous.
    pub fn hold(&self) -> (Rendezvous, Event) {
        let rendezvous = Rendezvous::new();
        let event = self.queue(self.meet(&rendezvous), after(&[]));
        (rendezvous, event)
    }

    pub fn queue(&self, launch: Launch, order: Order<'_>) -> Event {
        // SAFETY: each test sizes its views for its kernels, and orders their conflicts. Those at a
        // rendezvous are atomic.
        unsafe { self.device.launch(launch, order) }.unwrap()
    }

    pub fn run(&self, graph: &Graph, views: &[&View], order: Order<'_>) -> Event {
        let buffers = views.iter().map(|view| view.buffer.clone()).collect();
        // SAFETY: as for a launch, and each test names the views of its steps.
        unsafe { self.device.run_graph(graph, buffers, order) }.unwrap()
    }
}

/// Where two parties meet.
pub struct Rendezvous(pub View);

impl Rendezvous {
    pub fn new() -> Self {
        Self(zeros(2))
    }

    /// Arrives, and does not wait.
    pub fn join(&self) {
        let present = self.0.buffer.get::<HostMemory>().as_ptr().cast();
        // SAFETY: it is a live, aligned word, which kernels access only atomically.
        unsafe { AtomicU64::from_ptr(present) }.fetch_add(1, SeqCst);
    }
}

pub fn zeros(words: usize) -> View {
    view_of(&vec![0_u64; words])
}

pub fn first(view: &View) -> u64 {
    contents(view)[0]
}

pub fn after(events: &[Event]) -> Order<'_> {
    guarded(events, &[])
}

pub fn guarded<'a>(after: &'a [Event], guards: &'a [Guard]) -> Order<'a> {
    Order {
        after,
        guards,
        ..Order::default()
    }
}

pub fn guard(step: usize, event: &Event, source_step: usize) -> Guard {
    let source = Some((event.clone(), source_step));
    Guard { step, source }
}

pub fn step(launch: impl Into<Option<Launch>>, after: &[usize], guards: &[usize]) -> Step {
    Step {
        launch: launch.into(),
        after: after.to_vec(),
        guards: guards.to_vec(),
    }
}

/// The step and the kernel of each fault.
pub fn culprits(report: &Report) -> Vec<(usize, KernelId)> {
    let faults = report.faults.iter();
    faults.map(|(step, fault)| (*step, fault.kernel)).collect()
}

/// Whether later work that is guarded by this step of `event` is skipped.
pub fn spoils(rig: &Rig, event: &Event, step: usize) -> bool {
    let (out, events, guards) = (zeros(1), [event.clone()], [guard(0, event, step)]);
    let probe = rig.queue(rig.add(&zeros(1), &out, 1), guarded(&events, &guards));
    assert_eq!(finish(&probe).faults, []);
    first(&out) == 0
}
