//! Names and strings that mean something in C++, LLVM IR or WGSL.

#![expect(
    non_snake_case,
    clippy::just_underscores_and_digits,
    reason = "the names are what is tested"
)]

use warploom::prelude::*;

/// Makes a kernel for each name, and checks that it runs.
macro_rules! check_kernels {
    ($ctx:ident: $($name:ident)*) => {$({
        #[kernel]
        fn $name(i: usize, x: &mut [f32]) {
            x[i] = x[i].exp();
        }
        let x = $ctx.data(vec![0.0]);
        $ctx.parallel_for(1, $name(&x)).unwrap();
        assert_eq!(x.to_vec().unwrap(), [1.0], stringify!($name));
    })*};
}

fn kernels(ctx: &Context) {
    check_kernels!(ctx: float threadIdx define main expf __syncthreads r#struct größe 核);
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Fields {
    class: u32,
    r#type: u8,
    var: u32,
    λ: u32,
}

#[kernel]
fn operator(
    threadIdx: Thread,
    float: u32,
    class: &[Fields],
    r#extern: Shared<[u32]>,
    blockIdx: &Atomic<u32>,
    (ä, ö): (u32, u32),
    ptr: Reduce<u32, Sum>,
    NULL: Out<[Fields]>,
) {
    let (r#if, mut __shared__) = (threadIdx.rank(), threadIdx.block().shared::<u32, 2>());
    let (mut define, mut var, mut int, mut asm) = (0, 0, 0, 0);
    let (mut 变量, mut 变数, mut _1, mut v1) = (0, 0, 0, 0);
    'goto: for r#while in 0..float {
        if r#while > class[r#if].class {
            break 'goto;
        }
        (define, var, int, asm) = (define + 1, var + 2, int + 3, asm + 4);
        (变量, 变数, _1, v1) = (变量 + ä, 变数 + ö, _1 + 5, v1 + 6);
    }
    (r#extern[r#if], __shared__[r#if]) = (define * var, int * asm);
    threadIdx.block().sync();
    blockIdx.fetch_add(_1 * v1, Ordering::Relaxed);
    ptr.push(变量 * 变数);
    NULL[r#if] = Fields {
        var: r#extern[1 - r#if],
        λ: __shared__[1 - r#if],
        ..class[r#if]
    };
}

fn parameters_variables_and_fields(ctx: &Context) {
    let fields = |class, var, λ| Fields {
        class,
        r#type: 9,
        var,
        λ,
    };
    let [x, y] = [(); 2].map(|()| ctx.data(vec![fields(0, 0, 0), fields(7, 0, 0)]));
    let (count, total) = (ctx.scalar(0), ctx.scalar(0));
    ctx.launch(con(2), operator(3, &x, 2, &count, (7, 11), &total, &y))
        .unwrap();
    // The threads make 1 and 3 rounds.
    assert_eq!(y.to_vec().unwrap(), [fields(0, 18, 108), fields(7, 2, 12)]);
    assert_eq!((count.get(), total.get()), (Ok(30 * 10), Ok(77 * 10)));
}

#[kernel]
fn r#break(i: usize, fields: Fields, größe: &mut [u32]) {
    assert!(i != 1, "\"'%n%s\\\n*/ /* ??/ #line \0 {fields:?} \\"); // message
    assert!(i as u8 != b'"' && i as u8 != b'\\'); // condition
    größe[i] = 1; // index
}

fn messages(ctx: &Context) {
    let fields = Fields {
        class: 1,
        r#type: 2,
        var: 3,
        λ: 4,
    };
    let text = format!("\"'%n%s\\\n*/ /* ??/ #line \0 {fields:?} \\");
    let cases = [
        (1, "message", &*text),
        (34, "condition", r#"`i as u8 != b'"' && i as u8 != b'\\'`"#),
        (9, "index", "`größe`"),
    ];
    for (i, mark, expected) in cases {
        let x = ctx.data(vec![0]);
        ctx.parallel_for(i..i + 1, r#break(fields, &x)).unwrap();
        let message = fault!(x.to_vec(), "break", mark);
        assert!(message.contains(expected), "{message}");
    }
}

on_every_place!(kernels, parameters_variables_and_fields, messages);
