//! Every kind of element travels whole, by every route.

use std::fmt::Debug;

use half::{bf16, f16};
use warploom::Result;
use warploom::prelude::*;

use crate::cases::another_device;
use crate::waiting::PATIENCE;

/// Keeps a message, passes it on, and replies with it.
#[actor]
fn echo<T: Element>(me: Actor<T>, last: &mut T, message: T, next: ActorId) -> T {
    *last = message;
    me.send(next, message).unwrap();
    message
}

/// Sends each value from the host to another device, from there to this one, then within this one, and
/// back to the host.
fn assert_travels<T: Element + Debug + PartialEq>(ctx: &Context, values: &[T]) -> Result<()> {
    let spawn = |ctx: &Context, next| ctx.spawn(con(1), echo(&ctx.data(vec![values[0]]), next));
    let last = spawn(ctx, ActorId::HOST)?;
    let middle = spawn(ctx, last[0].id())?;
    let first = spawn(&ctx.on(&another_device()), middle[0].id())?;
    for &value in values {
        assert_eq!(first[0].ask(value, PATIENCE)?, value);
        assert_eq!(last.receive::<T>(PATIENCE)?.message, value);
        assert_eq!(middle[0].ask(value, PATIENCE)?, value);
        assert_eq!(last.receive::<T>(PATIENCE)?.message, value);
        assert_eq!(middle.state(PATIENCE)?.to_vec()?, [value]);
    }
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Mixed {
    flag: bool,
    wide: i64,
    narrow: (i8, u8, i16, i8),
    halves: (f16, bf16, u16),
    floats: (f32, f64),
    shape: Shape,
    bytes: [i8; 3],
    sizes: (usize, isize, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Shape {
    Point,
    Line(i16),
    Grid { rows: u8, cells: Option<[u32; 2]> },
}

fn fields_of_every_width_and_sign(ctx: &Context) -> Result<()> {
    let (rows, cells) = (200, Some([u32::MAX, 1]));
    let shapes = [Shape::Point, Shape::Line(-2), Shape::Grid { rows, cells }];
    let mixed = |(n, shape): (i8, Shape)| Mixed {
        flag: n < 0,
        wide: i64::from(n) << 33 | 5,
        narrow: (n, 0, i16::from(n) * 3, !n),
        halves: (f16::from_f32(n.into()), bf16::from_f32(n.into()), 0xfffe),
        floats: (f32::from(n) / 3.0, f64::from(n) / 7.0),
        shape,
        bytes: [0, n, 0],
        sizes: (usize::MAX - 1, n.into(), n.into()),
    };
    let values = [-1, i8::MIN, i8::MAX].into_iter().zip(shapes).map(mixed);
    assert_travels(ctx, &Vec::from_iter(values))
}

fn nothing_and_less_than_a_word(ctx: &Context) -> Result<()> {
    assert_travels(ctx, &[(), ()])?;
    assert_travels(ctx, &[-1_i8, 0, i8::MIN])
}

fn the_largest_message(ctx: &Context) -> Result<()> {
    let value = |seed: u64| -> [u64; 32] { std::array::from_fn(|i| !seed << i) };
    assert_travels(ctx, &[value(0), value(0x1234_5678_9abc)])
}

/// What the host wrote has its sign in a kernel, which an echo would not show.
#[actor]
fn widen(_: Actor<(i8, i16, bool, f16)>, _: &(), narrow: (i8, i16, bool, f16)) -> [i64; 4] {
    let (byte, short, flag, half) = narrow;
    [byte.into(), short.into(), flag.into(), half.to_f32() as i64]
}

fn a_handler_sees_the_values_that_were_sent(ctx: &Context) -> Result<()> {
    let actors = ctx.spawn(con(1), widen(&ctx.data(vec![()])))?;
    let narrow = (-3, -300, true, f16::from_f32(-8.0));
    assert_eq!(actors[0].ask(narrow, PATIENCE)?, [-3, -300, 1, -8]);
    Ok(())
}

everywhere!(nvrtc: fields_of_every_width_and_sign, the_largest_message);
everywhere!(
    nothing_and_less_than_a_word,
    a_handler_sees_the_values_that_were_sent
);
