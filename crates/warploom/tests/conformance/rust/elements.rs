//! Structs, enums and other aggregates in data and as arguments.

use std::fmt::Debug;

use warploom::__private::{Callee, Layout, Overload, Reader, Writer, ops};
use warploom::f16;
use warploom::prelude::*;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Particle {
    alive: bool,
    mass: f64,
    position: [i16; 3],
    state: State,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum State {
    Resting,
    Moving { speed: f32 },
    Bound(u8, u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Nothing;

fn particle(n: u8) -> Particle {
    let states = [
        State::Resting,
        State::Moving { speed: n.into() },
        State::Bound(n, !0),
    ];
    Particle {
        alive: n % 4 < 3,
        mass: f64::from(n) / 8.0,
        position: [1, -2, 3].map(|x| x * i16::from(n)),
        state: states[usize::from(n % 3)],
    }
}

#[kernel]
fn reverse<T: Element>(i: usize, value: T, x: &[T], y: Out<[T]>, copy: &mut T) {
    y[i] = x[x.len() - 1 - i];
    if i == 0 {
        *copy = value;
    }
}

#[track_caller]
fn assert_travels<T: Element + Debug + PartialEq>(ctx: &Context, make: impl Fn(u8) -> T) {
    let mut all: Vec<_> = (0..39).map(&make).collect();
    let (x, y, copy) = (
        ctx.data(all.clone()),
        ctx.data(all.clone()),
        ctx.scalar(make(0)),
    );
    ctx.parallel_for(all.len(), reverse(make(40), &x, &y, &copy))
        .unwrap();
    all.reverse();
    assert_eq!(y.to_vec().unwrap(), all);
    assert_eq!(copy.get().unwrap(), make(40));
}

fn aggregates_travel_as_values_and_as_data(ctx: &Context) {
    assert_travels(ctx, particle);
    assert_travels(ctx, |n| [n, !n, n / 2]);
    assert_travels(ctx, |n| {
        (f16::from(n), (), [0_u64; 0], n % 2 == 1, n.cmp(&9))
    });
    assert_travels(ctx, |n| match n % 3 {
        0 => Ok(None),
        1 => Ok(Some([u32::from(n); 2])),
        _ => Err((n, -1_i64)),
    });
    assert_travels(ctx, |_| Nothing);
}

#[device]
fn step(particle: &mut Particle, axis: usize, wind: &Particle) {
    particle.position[axis] += wind.position[2 - axis];
    match &mut particle.state {
        State::Moving { speed } if particle.alive => *speed += 0.5,
        State::Bound(partner, _) => *partner ^= 1,
        state => *state = wind.state,
    }
    particle.alive ^= particle.mass > 2.0;
}

#[kernel]
fn step_all(i: usize, wind: &Particle, particles: &mut [Particle]) {
    step(&mut particles[i], i / 3 % 3, wind);
}

#[kernel]
fn number_axes(axis: usize, shared: &mut Particle) {
    shared.position[axis] = axis as i16;
}

fn fields_change_in_place(ctx: &Context) {
    let mut expected: Vec<_> = (0..40).map(particle).collect();
    let (particles, wind) = (ctx.data(expected.clone()), ctx.scalar(particle(5)));
    ctx.parallel_for(3, number_axes(&wind)).unwrap();
    ctx.parallel_for(40, step_all(&wind, &particles)).unwrap();

    let wind = Particle {
        position: [0, 1, 2],
        ..particle(5)
    };
    for (i, particle) in expected.iter_mut().enumerate() {
        step(particle, i / 3 % 3, &wind);
    }
    assert_eq!(particles.to_vec().unwrap(), expected);
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Suit {
    Clubs,
    Hearts,
    Spades,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Sole {
    Variant,
}

type Validated = (bool, Suit, Option<u8>, Sole);

/// Puts bits that no host value has into each scalar, as a race might.
#[derive(Clone, Copy)]
struct Spoilt(Validated);

impl Overload<ops::From> for Spoilt {
    fn __callee() -> Callee {
        ops::From::identity()
    }
}

impl Element for Spoilt {
    const __SCALARS: usize = Validated::__SCALARS;

    fn __layout() -> Layout {
        Layout::record(&["0"], [Validated::__layout()])
    }

    fn __write(self, bits: &mut Writer) {
        [0xfe_u8; Self::__SCALARS].__write(bits);
    }

    fn __read(bits: &mut Reader<'_>) -> Self {
        Self(Validated::__read(bits))
    }
}

#[device]
fn inspect(value: &Validated) -> [u8; 6] {
    let (flag, suit, option, sole) = *value;
    let in_place = matches!(value, (true, Suit::Spades, Some(_), Sole::Variant));
    [
        flag as u8,
        !flag as u8,
        suit as u8,
        option.unwrap_or(0),
        sole as u8,
        in_place as u8,
    ]
}

#[kernel]
fn inspect_all(i: usize, x: &[Spoilt], seen: Out<[[u8; 6]]>) {
    seen[i] = inspect(&x[i].0);
}

fn wrong_bits_are_read_as_valid_values(ctx: &Context) {
    let x = ctx.data(vec![Spoilt((false, Suit::Clubs, None, Sole::Variant)); 3]);
    let seen = ctx.data(vec![[9; 6]; 3]);
    ctx.parallel_for(3, inspect_all(&x, &seen)).unwrap();
    let Spoilt(on_host) = x.to_vec().unwrap()[0];
    assert_eq!(on_host, (true, Suit::Spades, Some(0xfe), Sole::Variant));
    assert_eq!(seen.to_vec().unwrap(), [inspect(&on_host); 3]);
}

on_every_place!(
    aggregates_travel_as_values_and_as_data,
    fields_change_in_place,
    wrong_bits_are_read_as_valid_values,
);
