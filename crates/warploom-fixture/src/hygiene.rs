// Each macro and each kind of syntax, among names that hide the prelude's. It only has to compile:
// here in edition 2021, and in 2024 where the conformance tests include it. So it has no inner attribute.

use warploom::actor::Actor;
use warploom::{Array, Atomic, Context, Data, Out, Reduce, Shared, Sum, Thread};

/// Hides types, variants, traits and functions of the prelude, and the standard crates.
macro_rules! hide {
    ($($name:ident)*) => {$(
        #[allow(dead_code, non_camel_case_types, reason = "only its name matters")]
        struct $name;
    )*};
}

hide!(Option Some None Result Ok Err String Vec Clone Copy Default Send Sync Sized);
hide!(Fn FnMut FnOnce From Into Iterator IntoIterator PartialEq PartialOrd drop std core);

/// Not the heap's.
#[warploom::device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, warploom::Element)]
pub struct Box<T> {
    /// Of each edge.
    pub side: T,
}

#[warploom::device]
impl<T: warploom::Number> Box<T> {
    /// A cube.
    pub fn new(side: T) -> Self {
        Self { side }
    }
}

#[warploom::device]
impl ::core::ops::Add for Box<u32> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.side + other.side)
    }
}

/// Has variants with the prelude's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, warploom::Element)]
pub enum Verdict {
    /// With a size.
    Ok(u32),
    /// With none.
    None,
}

/// Has discriminants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, warploom::Element)]
#[repr(u8)]
pub enum Level {
    /// The first.
    Low = 1,
    /// The next.
    High,
}

/// Has a size.
#[warploom::device]
pub trait Solid {
    /// That size.
    fn volume(&self) -> u32;

    /// The size, if it has any.
    fn verdict(&self) -> Verdict {
        match self.volume() {
            0 => Verdict::None,
            volume => Verdict::Ok(volume),
        }
    }
}

#[warploom::device]
impl Solid for Box<u32> {
    fn volume(&self) -> u32 {
        self.side.pow(3)
    }
}

/// The sum of the first two.
#[warploom::device]
#[must_use]
pub fn first_two(x: &[u32]) -> ::core::option::Option<u32> {
    x.first()?.checked_add(*x.get(1)?)
}

/// Is allowed what the crate denies, and so must its hidden copy be.
#[warploom::device]
#[expect(
    trivial_numeric_casts,
    clippy::unnecessary_cast,
    reason = "that is what is tested"
)]
#[must_use]
pub fn same(side: u32) -> u32 {
    side as u32
}

/// Takes each kind of parameter.
#[warploom::kernel]
pub fn measure(
    [row, column]: [usize; 2],
    (level, least): (Level, Box<u32>),
    boxes: &Array<Box<u32>, 2>,
    verdicts: Out<Array<Verdict, 2>>,
    large: &Atomic<u32>,
    total: Reduce<u32, Sum>,
) {
    let grown = boxes[[row, column]] + Box::new(1);
    let verdict = grown.verdict();
    debug_assert!(matches!(verdict, Verdict::Ok(volume) if volume > 0));
    assert_ne!(grown.side, 0, "{grown:?} is empty");
    if grown > least && level == Level::High {
        large.fetch_add(1, ::core::sync::atomic::Ordering::Relaxed);
        println!("{row}, {column}");
    }
    let doubled = |side: u32| 2 * side;
    total.push(first_two(&[grown.side, doubled(least.side)]).unwrap_or(0));
    verdicts[[row, column]] = verdict;
}

/// Launches in each way.
#[warploom::kernel]
pub fn halve<const LEAST: usize>(t: Thread, tile: Shared<[u32]>, x: &mut [u32]) {
    tile[0] = x.iter().copied().sum();
    let half = x.len() / 2;
    if t.rank() == 0 && half >= LEAST {
        warploom::launch!(warploom::con(1), halve::<LEAST>(1, &mut x[..half]));
        if warploom::try_launch_after!(warploom::con(1), halve::<LEAST>(1, &mut x[half..])).is_err()
        {
            x[0] = tile[0];
        }
    }
}

/// Replies with its total.
#[warploom::actor]
pub fn tally(me: Actor<Verdict>, total: &mut u32, verdict: Verdict, scale: &u32) -> u32 {
    if let Verdict::Ok(volume) = verdict {
        *total += volume * *scale * me.id().number();
    }
    *total
}

/// Drops what is bound, each of which must be a warning.
pub fn forget(ctx: &Context, x: &Data<[u32]>) {
    #[expect(unused_must_use, reason = "the kernel is not launched")]
    halve::<1>(1, x);
    #[expect(unused_must_use, reason = "the actors are not spawned")]
    tally(x, &ctx.scalar(1));
    #[expect(unused_must_use, reason = "the future is not awaited")]
    x.to_vec_async();
}
