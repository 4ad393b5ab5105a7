//! Each kind of value reaches a child unchanged.

use warploom::prelude::*;
use warploom::{bf16, f16};

#[kernel]
fn store<T: Element>(_: Thread, value: T, into: &mut T) {
    *into = value;
}

#[kernel]
fn store_each<T: Element>(i: usize, from: &[T], into: &mut [T]) {
    launch!(con(1), store(from[i], &mut into[i]));
}

fn through_children<T: Element>(ctx: &Context, values: &[T]) -> Vec<T> {
    let into = ctx.empty(values.len()).unwrap();
    into.fill(values[0]).unwrap();
    let call = store_each(&ctx.data(values.to_vec()), &into);
    ctx.parallel_for(values.len(), call).unwrap();
    into.to_vec().unwrap()
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
enum Shape {
    Point,
    Circle(f32),
    Box { sides: [i16; 2], is_open: bool },
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Everything {
    signed: (i8, i16, i32, i64, isize),
    unsigned: (u8, u16, u32, u64, usize),
    floats: (f16, bf16, f32, f64),
    flags: [bool; 2],
    shape: Shape,
    maybe: Option<Result<u8, [[i8; 2]; 2]>>,
    nothing: ((), [u32; 0]),
}

fn every_type_of_element_arrives(ctx: &Context) {
    let least = Everything {
        signed: (i8::MIN, i16::MIN, i32::MIN, i64::MIN, isize::MIN),
        unsigned: (0, 1, 2, 3, 4),
        floats: (f16::MIN, bf16::MIN, f32::MIN, f64::MIN),
        flags: [false, true],
        shape: Shape::Circle(-0.5),
        maybe: Some(Err([[-1, 2], [-3, 4]])),
        nothing: ((), []),
    };
    let greatest = Everything {
        signed: (i8::MAX, i16::MAX, i32::MAX, i64::MAX, isize::MAX),
        unsigned: (u8::MAX, u16::MAX, u32::MAX, u64::MAX, usize::MAX),
        floats: (f16::MAX, bf16::MAX, f32::INFINITY, f64::from_bits(1)),
        flags: [true, false],
        shape: Shape::Box {
            sides: [-7, 7],
            is_open: true,
        },
        maybe: Some(Ok(200)),
        ..least
    };
    let empty = Everything {
        shape: Shape::Point,
        maybe: None,
        ..least
    };
    let values = [least, greatest, empty];
    assert_eq!(through_children(ctx, &values), values);
}

fn a_float_keeps_its_bits(ctx: &Context) {
    let bits = [
        (0, 0),
        (1 << 31, 1 << 63),
        (0xffc1_2345, !0 << 51 | 0x12345),
    ];
    let floats = bits.map(|(a, b)| (f32::from_bits(a), f64::from_bits(b)));
    let found = through_children(ctx, &floats).into_iter();
    let found: Vec<_> = found.map(|(a, b)| (a.to_bits(), b.to_bits())).collect();
    assert_eq!(found, bits);
}

#[kernel]
fn add_parts(_: Thread, (a, [b, c]): (u8, [i32; 2]), _: (), mut total: i32, into: &mut i32) {
    total += i32::from(a) + b + c;
    *into = total;
}

#[kernel]
fn idle(_: Thread) {}

#[kernel]
fn store_literals(_: Thread, maybe: &mut [Option<u8>], shapes: &mut [Shape], total: &mut i32) {
    launch!(con(1), store(None, &mut maybe[0]));
    launch!(con(1), store(Some(3), &mut maybe[1]));
    launch!(con(1), store(Shape::Point, &mut shapes[0]));
    launch!(con(1), store(Shape::Circle(2.0), &mut shapes[1]));
    launch!(con(1), add_parts((1, [20, -300]), (), 4000, total));
    launch!(con(1), idle());
}

fn literals_patterns_and_no_arguments_at_all(ctx: &Context) {
    let maybe = ctx.data(vec![Some(9); 2]);
    let (shapes, total) = (ctx.data(vec![Shape::Circle(9.0); 2]), ctx.scalar(0));
    ctx.launch(con(1), store_literals(&maybe, &shapes, &total))
        .unwrap();
    assert_eq!(maybe.to_vec(), Ok(vec![None, Some(3)]));
    assert_eq!(shapes.to_vec(), Ok(vec![Shape::Point, Shape::Circle(2.0)]));
    assert_eq!(total.get(), Ok(3721));
}

/// An optimised build may give the instances of this one address, as their code is the same.
#[kernel]
fn store_in_both<T: Element>(_: Thread, value: T, first: &mut T, second: &mut T) {
    *first = value;
    *second = value;
}

#[kernel]
fn store_fields(_: Thread, into: &mut (u32, u32, [u16; 2], [u16; 2])) {
    launch!(con(1), store_in_both(7, &mut into.0, &mut into.1));
    launch!(con(1), store_in_both([8, 9], &mut into.2, &mut into.3));
}

fn instances_of_one_generic_kernel_stay_apart(ctx: &Context) {
    let into = ctx.scalar((0, 0, [0; 2], [0; 2]));
    ctx.launch(con(1), store_fields(&into)).unwrap();
    assert_eq!(into.get(), Ok((7, 7, [8, 9], [8, 9])));
}

on_every_place!(
    every_type_of_element_arrives,
    a_float_keeps_its_bits,
    literals_patterns_and_no_arguments_at_all,
    instances_of_one_generic_kernel_stay_apart,
);
