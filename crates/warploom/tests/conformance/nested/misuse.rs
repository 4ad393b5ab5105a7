//! Launches that are refused when their root is submitted. No back end sees them.

use warploom::prelude::*;
use warploom::{KernelCall, Result};

use crate::places;

/// Each root that it is given would set the first element.
fn submit(root: impl FnOnce(&Data<[u32]>) -> KernelCall<Thread>) -> Result<()> {
    let builder = Context::builder().place(Place::cpu_interp());
    let ctx = builder.max_pending(300).build()?;
    let x = ctx.data(vec![0; 4]);
    let submitted = ctx.launch(con(1), root(&x));
    assert_eq!(x.to_vec()?[0], u32::from(submitted.is_ok()));
    submitted
}

#[kernel]
fn read(_: Thread, _from: &[u32]) {}

const TABLE: [u32; 2] = [1, 2];

#[kernel]
fn lend<const CASE: u32>(t: Thread, x: &mut [u32]) {
    x[0] = 1;
    let (tile, local) = (t.block().shared::<u32, 4>(), [x[1]; 2]);
    let either = if x[1] == 0 { &x[..] } else { &local };
    if const { CASE == 0 } {
        launch!(con(1), read(&tile[1..])); // shared
    } else if const { CASE == 1 } {
        launch!(con(1), read(&local)); // local
    } else if const { CASE == 2 } {
        launch!(con(1), read(&TABLE)); // constant
    } else {
        launch!(con(1), read(either)); // either
    }
}

#[test]
fn a_child_cannot_borrow_what_ends_with_its_parent() {
    for (submitted, mark) in [
        (submit(lend::<0>), "shared"),
        (submit(lend::<1>), "local"),
        (submit(lend::<2>), "constant"),
        (submit(lend::<3>), "either"),
    ] {
        assert_says!(
            submitted,
            Compile,
            "cannot compile `lend`: at <{mark}>, the child `read` is given shared, local or constant \
             memory for `_from`, which ends with its parent's block; pass a value, or a part of the \
             parent's data"
        );
    }
}

#[kernel]
fn push(_: Thread, total: Reduce<u32, Sum>) {
    total.push(1);
}

#[kernel]
fn hand_on(_: Thread, total: Reduce<u32, Sum>) {
    launch!(con(1), push(total)); // reduce
}

#[test]
fn a_child_cannot_reduce() {
    let ctx = places::cpu_interp().unwrap();
    assert_says!(
        ctx.launch(con(1), hand_on(&ctx.scalar(0))),
        Compile,
        "cannot compile `hand_on`: at <reduce>, the child `push` takes `total` as a `Reduce`, which \
         only the host can give; take an `Atomic`"
    );
}

#[kernel]
fn idle(_: Thread) {}

#[kernel]
fn shape<const CASE: u32>(_: Thread, x: &mut [u32]) {
    x[0] = 1;
    let shape = if const { CASE == 0 } {
        con(x.len())
    } else if const { CASE == 1 } {
        con(1).scratch(x.len())
    } else if const { CASE == 2 } {
        con(2).con(1)
    } else if const { CASE == 3 } {
        par(2).par(2).con(1)
    } else if const { CASE == 4 } {
        par(2).scratch(1).con(1)
    } else if const { CASE == 5 } {
        con([4, 0])
    } else if const { CASE == 6 } {
        con([25, 41])
    } else if const { CASE == 7 } {
        con([1 << 32; 3])
    } else {
        con([2, 16, 32])
    };
    launch!(shape, idle()); // shape
}

#[test]
fn a_childs_shape_is_checked() {
    let start = "cannot launch `shape`: at <shape>,";
    for submitted in [submit(shape::<0>), submit(shape::<1>)] {
        assert_says!(
            submitted,
            InvalidInput,
            "{start} the levels, the block and the scratch memory of the child `idle` are not \
             constants; only its number of blocks may vary"
        );
    }
    for submitted in [submit(shape::<2>), submit(shape::<3>), submit(shape::<4>)] {
        assert_says!(
            submitted,
            InvalidInput,
            "{start} the child `idle` can have one block, or a `par` level of blocks with no scratch \
             memory; to wait for a whole grid, use `launch_after!`"
        );
    }
    for (submitted, threads) in [
        (submit(shape::<5>), "0"),
        (submit(shape::<6>), "1025"),
        (submit(shape::<7>), "2^64 or more"),
    ] {
        assert_says!(
            submitted,
            Limit,
            "{start} a block of the child `idle` has {threads} threads; give it from 1 to 1024"
        );
    }
    assert_eq!(submit(shape::<8>), Ok(()));
}

#[kernel]
fn meet(t: Thread) {
    t.sync(); // meet
}

#[kernel]
fn keep(t: Thread) {
    t.storage::<u32>()[0] = 1; // keep
}

#[kernel]
fn across_blocks<const MEETS: bool>(_: Thread, x: &mut [u32]) {
    x[0] = 1;
    if const { MEETS } {
        launch!(par(2).con(1), meet());
    } else {
        launch!(par(2).con(1).scratch(1), keep());
    }
}

#[test]
fn a_childs_blocks_neither_meet_nor_share_scratch_memory() {
    assert_says!(
        submit(across_blocks::<true>),
        InvalidInput,
        "cannot launch `across_blocks`: at <meet>, `sync` waits for all the blocks of a child, which \
         are independent; call it on `t.block()`, or do what follows in a `launch_after!`"
    );
    assert_says!(
        submit(across_blocks::<false>),
        InvalidInput,
        "cannot launch `across_blocks`: at <keep>, `storage` asks for scratch memory of a child's \
         grid, which has none; call it on `t.block()`, or pass the child a part of its parent's data"
    );
}

#[kernel]
fn use_tile(t: Thread, tile: Shared<[u32]>, x: &mut [u32]) {
    tile[t.rank()] = 1;
    x[1] = tile[x[2] as usize];
}

#[kernel]
fn tile<const LEN: usize>(_: Thread, x: &mut [u32]) {
    x[0] = 1;
    let len = if const { LEN == 0 } { x.len() } else { LEN };
    launch!(con(1), use_tile(len, x)); // tile
}

#[test]
fn a_childs_shared_memory_is_constant_and_fits() {
    const MOST: usize = 227 * 1024 / 4;
    assert_says!(
        submit(tile::<0>),
        InvalidInput,
        "cannot launch `tile`: at <tile>, the length of `tile`, the shared memory of the child \
         `use_tile`, is not a constant"
    );
    for (submitted, bytes) in [
        (submit(tile::<{ MOST + 4 }>), "232464"),
        (submit(tile::<{ usize::MAX }>), "2^64 or more"),
    ] {
        assert_says!(
            submitted,
            Limit,
            "cannot launch `tile`: the child `use_tile` needs {bytes} bytes of shared memory, and a \
             block has 232448; launched by `tile` at <tile>, in a launch of `tile`"
        );
    }
    assert_eq!(submit(tile::<MOST>), Ok(()));
}

#[kernel]
fn take<const LEN: usize>(_: Thread, _numbers: [u32; LEN], _x: &[u32]) {}

#[kernel]
fn give<const LEN: usize>(_: Thread, x: &mut [u32]) {
    x[0] = 1;
    launch!(con(1), take([0; LEN], x)); // give
}

#[test]
fn a_childs_arguments_hold_at_most_256_numbers() {
    assert_eq!(submit(give::<254>), Ok(()));
    assert_says!(
        submit(give::<255>),
        Limit,
        "cannot launch `give`: at <give>, the arguments of the child `take` hold 257 numbers, and a \
         launch passes at most 256 by value; pass the large ones as data"
    );
}

#[kernel]
fn widen<const MOST: usize>(t: Thread, x: &mut [u32]) {
    x[0] = 1;
    if x[1] > 0 {
        launch!(con(t.block().size() % MOST + 1), widen::<MOST>(x)); // widen
    }
}

#[test]
fn a_task_has_at_most_64_kinds_of_child() {
    assert_eq!(submit(widen::<64>), Ok(()));
    assert_says!(
        submit(widen::<65>),
        Limit,
        "cannot launch `widen`: at <widen>, the child `widen` needs one kernel too many, as a task \
         has at most 64: one for each child, shape of block and choice of data; use fewer of those"
    );
}

/// Six sites, in each kernel that calls it.
#[device]
fn launch_six() {
    launch!(con(1), idle());
    launch!(con(1), idle());
    launch!(con(1), idle());
    launch!(con(1), idle());
    launch!(con(1), idle());
    launch!(con(1), idle()); // sixth
}

/// Declares the kernels, and a root that has seven sites for each, and three or four more.
macro_rules! crowd_of {
    ($($kernel:ident)*) => {
        $(
            #[kernel]
            fn $kernel(_: Thread) {
                launch_six();
            }
        )*

        #[kernel]
        fn crowd<const IS_OVER: bool>(_: Thread, x: &mut [u32]) {
            x[0] = 1;
            $(launch!(con(1), $kernel());)*
            launch!(con(1), idle());
            launch!(con(1), idle());
            launch_after!(con(1), idle());
            if const { IS_OVER } {
                launch!(con(1), meet());
            }
        }
    };
}

crowd_of!(
    a0 a1 a2 a3 a4 a5 b0 b1 b2 b3 b4 b5 c0 c1 c2 c3 c4 c5
    d0 d1 d2 d3 d4 d5 e0 e1 e2 e3 e4 e5 f0 f1 f2 f3 f4 f5
);

#[test]
fn a_task_has_at_most_255_sites() {
    assert_eq!(submit(crowd::<false>), Ok(()));
    assert_says!(
        submit(crowd::<true>),
        Limit,
        "cannot launch `crowd`: at <sixth>, this launch of `idle` is one too many, as a task may \
         launch from 255 places in its kernels; merge some into a loop"
    );
}
