//! Kernels and steps that many tests use.

use warploom_hal::{
    Code, Concurrency, Device, Foreign, ForeignShape, Launch, Parameter, Program, Step, Unit,
    Venue, View,
};
use warploom_ir::{Access, BinaryOp, Builder, CompareOp, Kernel, Type};

use crate::build::{Build, index};
use crate::harness::Gpu;

/// Sets each element of `to` to one more than that of `from`.
pub fn increment() -> Kernel {
    let mut builder = Builder::new("increment", 256);
    let from = builder.buffer("from", Type::U64, Access::Read);
    let to = builder.buffer("to", Type::U64, Access::Overwrite);
    let rank = builder.rank();
    let in_range = builder.compare(CompareOp::Lt, rank, builder.len(to));
    builder.when(in_range, |builder| {
        let value = builder.load(from, rank);
        let value = builder.binary(BinaryOp::Add, value, index(1));
        builder.store(to, rank, value);
    });
    builder.finish()
}

/// The digit with which [`append`] fails.
pub const FAIL: u64 = 0;

/// Appends a decimal digit to a number, which so tells what ran, and in what order.
pub fn append() -> Kernel {
    let mut builder = Builder::new("append", 1);
    let digit = builder.param("digit", Type::U64);
    let number = builder.buffer("number", Type::U64, Access::ReadWrite);
    let old = builder.load(number, index(0));
    let holds = builder.compare(CompareOp::Ne, digit, index(FAIL));
    builder.check(holds, &[old]);
    let shifted = builder.binary(BinaryOp::Mul, old, index(10));
    let new = builder.binary(BinaryOp::Add, shifted, digit);
    builder.store(number, index(0), new);
    builder.finish()
}

/// Takes one from `left`, and sets `flag` to whether any are. It fails if it finds none.
pub fn countdown() -> Kernel {
    let mut builder = Builder::new("countdown", 1);
    let left = builder.buffer("left", Type::U64, Access::ReadWrite);
    let flag = builder.buffer("flag", Type::Bool, Access::Overwrite);
    let old = builder.load(left, index(0));
    let holds = builder.compare(CompareOp::Ne, old, index(0));
    builder.check(holds, &[]);
    let new = builder.binary(BinaryOp::Sub, old, index(1));
    builder.store(left, index(0), new);
    let any = builder.compare(CompareOp::Ne, new, index(0));
    builder.store(flag, index(0), any);
    builder.finish()
}

pub const ONE_THREAD: ForeignShape = ForeignShape {
    grid: [1; 3],
    block: [1; 3],
    shared_bytes: 0,
};

/// [`append`] as foreign code, which cannot fail.
pub const APPEND: &str = r#"
    extern "C" __global__ void append(unsigned char digit, unsigned long long* number) {
        *number = *number * 10 + digit;
    }
"#;
pub const APPEND_PARAMETERS: [Parameter; 2] = [Parameter::Value(1), Parameter::Pointer];

pub fn foreign_launch(
    program: &Program,
    shape: ForeignShape,
    values: &[u64],
    views: &[&View],
) -> Launch {
    Launch {
        program: program.clone(),
        blocks: shape.grid.map(u64::from).iter().product(),
        params: [&shape.to_params(), values].concat(),
        views: views.iter().map(|&view| view.clone()).collect(),
        venue: Venue::default(),
    }
}

/// Sets a launch's venue.
pub trait Directed {
    fn at(self, unit: &Unit) -> Self;
    fn cooperative(self) -> Self;
}

impl Directed for Launch {
    fn at(mut self, unit: &Unit) -> Self {
        self.venue.unit = Some(unit.clone());
        self
    }

    fn cooperative(mut self) -> Self {
        self.venue.concurrency = Concurrency::Cooperative;
        self
    }
}

impl Gpu {
    pub fn foreign(&self) -> &dyn Foreign {
        self.0.foreign().unwrap()
    }

    pub fn load_cuda(&self, source: &str, entry: &str, parameters: &[Parameter]) -> Program {
        // SAFETY: it is no cubin.
        unsafe { self.foreign().load(Code::Cuda(source), entry, parameters) }.unwrap()
    }

    /// Loads [`APPEND`], and gives what makes its launches.
    pub fn foreign_append(&self) -> impl Fn(u64, &View) -> Launch + use<> {
        let program = self.load_cuda(APPEND, "append", &APPEND_PARAMETERS);
        move |digit, number| foreign_launch(&program, ONE_THREAD, &[digit], &[number])
    }
}

pub fn step(launch: impl Into<Option<Launch>>, after: &[usize], guards: &[usize]) -> Step {
    Step {
        launch: launch.into(),
        after: after.to_vec(),
        guards: guards.to_vec(),
    }
}

/// Steps that each follow the last, and are guarded by it.
pub fn chain(launches: impl IntoIterator<Item = Launch>) -> Vec<Step> {
    let link = |(index, launch): (usize, Launch)| {
        let last = index.checked_sub(1);
        step(launch, last.as_slice(), last.as_slice())
    };
    launches.into_iter().enumerate().map(link).collect()
}
