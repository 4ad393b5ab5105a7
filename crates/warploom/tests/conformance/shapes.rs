//! Control flow that is very long or very deep, as macros and generators write it.

use warploom::prelude::*;

/// Calls a macro with 128 numbers.
macro_rules! with_many {
    ($then:ident) => { with_many!(@ $then [0] 1 2 4 8 16 32 64); };
    (@ $then:ident [$($n:expr),*] $bit:tt $($rest:tt)*) => { with_many!(@ $then [$($n,)* $($n + $bit),*] $($rest)*); };
    (@ $then:ident [$($n:expr),*]) => { $then!($($n),*); };
}

macro_rules! kernels {
    ($($n:expr),*) => {
        #[kernel]
        #[allow(clippy::identity_op, reason = "the numbers are sums")]
        fn many_checks(i: usize, x: &[u32], out: &mut [u32]) {
            $(out[i + $n] = x[i + $n] + 1;)*
            for &more in &x[..x[2] as usize] {
                out[more as usize] += 1000;
            }
        }

        #[kernel]
        #[allow(clippy::identity_op, reason = "the numbers are sums")]
        fn many_returns(i: usize, x: &[u32], out: &mut [u32]) {
            let value = x[i];
            $(if value == $n {
                out[i] = $n + 1;
                return;
            })*
        }

        #[kernel]
        #[allow(clippy::identity_op, reason = "the numbers are sums")]
        fn long_chain(i: usize, x: &[u32], out: &mut [u32]) {
            let value = x[i];
            $(if value == $n { out[i] = $n + 1; } else)* { out[i] = 0; }
        }
    };
}

with_many!(kernels);

fn each_of_many_exits_is_heeded(ctx: &Context) {
    let (x, expected) = (ctx.data((0..128).collect()), Vec::from_iter(1..=128));
    let [first, second, third] = [(); 3].map(|()| ctx.data(vec![0; 128]));
    ctx.parallel_for(1, many_checks(&x, &first)).unwrap();
    ctx.parallel_for(128, many_returns(&x, &second)).unwrap();
    ctx.parallel_for(128, long_chain(&x, &third)).unwrap();
    assert_eq!(
        first.to_vec().unwrap(),
        [&[1001, 1002], &expected[2..]].concat()
    );
    assert_eq!(
        [second.to_vec(), third.to_vec()],
        [Ok(expected.clone()), Ok(expected)]
    );
}

#[kernel]
fn search_deeply(t: Thread, out: &mut [u32]) {
    let mut rounds = 0;
    for _ in 0..64_u32 {
        for _ in 0..64_u32 {
            for _ in 0..64_u32 {
                for _ in 0..64_u32 {
                    for _ in 0..64_u32 {
                        for _ in 0..64_u32 {
                            rounds += 1;
                            if t.warp().any(rounds == out[t.rank()]) {
                                out[t.rank()] = 10 * rounds;
                                return;
                            }
                        }
                    }
                }
            }
        }
    }
}

fn a_return_ends_every_loop_round_it(ctx: &Context) {
    let out = ctx.data(vec![2; 32]);
    ctx.launch(con(32), search_deeply(&out)).unwrap();
    assert_eq!(out.to_vec(), Ok(vec![20; 32]));
}

on_every_place!(
    each_of_many_exits_is_heeded,
    a_return_ends_every_loop_round_it
);
