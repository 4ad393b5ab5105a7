//! Kernels that are generic, or that a macro writes.

use warploom::prelude::*;

#[kernel]
fn horner<T: Number, const N: usize>(i: usize, coefficients: [T; N], x: &mut [T]) {
    x[i] = coefficients.iter().fold(T::ZERO, |sum, &c| sum * x[i] + c);
}

#[device]
trait Activation {
    fn apply<T: Float>(x: T) -> T;
}

struct Relu;
struct Negated<A>(A);

#[device]
impl Activation for Relu {
    fn apply<T: Float>(x: T) -> T {
        x.max(T::ZERO)
    }
}

#[device]
impl<A: Activation> Activation for Negated<A> {
    fn apply<T: Float>(x: T) -> T {
        -A::apply(x)
    }
}

#[kernel]
fn activate<A, const TWICE: bool>(i: usize, x: &mut [f32])
where
    A: Activation,
{
    x[i] = A::apply(x[i]) * if TWICE { 2.0 } else { 1.0 };
}

fn each_instance_is_its_own_kernel(ctx: &Context) {
    let (ints, reals) = (ctx.data(vec![2_i16, -3]), ctx.data(vec![0.5_f32, -4.0]));
    ctx.parallel_for(2, horner([1, 0, -1], &ints)).unwrap();
    ctx.parallel_for(2, horner([10, 1], &ints)).unwrap();
    assert_eq!(ints.to_vec().unwrap(), [31, 81]);

    ctx.parallel_for(2, horner([2.0, 1.0], &reals)).unwrap();
    ctx.parallel_for(2, activate::<Relu, true>(&reals)).unwrap();
    ctx.parallel_for(2, activate::<Relu, false>(&reals))
        .unwrap();
    ctx.parallel_for(2, activate::<Negated<Relu>, false>(&reals))
        .unwrap();
    assert_eq!(reals.to_vec().unwrap(), [-4.0, 0.0]);
}

macro_rules! updating_kernel {
    ($name:ident: $ty:ty, $pattern:pat => $first:stmt, $result:expr, $limit:expr, $after:block) => {
        #[kernel]
        fn $name(i: usize, x: &mut [$ty]) {
            let value = 2;
            x[i] = match x[i] {
                $pattern => {
                    $first;
                    value * $result
                }
                other if matches!(2 * $limit, twice if twice == other) => 0,
                _ => $after,
            };
        }
    };
}

updating_kernel!(scale_small: i32, value @ (1 | 2) => let i = value + 10, i - value * 2, 1 + 1, { -1 });

fn a_macro_writes_a_kernel(ctx: &Context) {
    let x = ctx.data(vec![1, 2, 3, 4]);
    ctx.parallel_for(4, scale_small(&x)).unwrap();
    assert_eq!(x.to_vec().unwrap(), [18, 16, -1, 0]);
}

on_every_place!(each_instance_is_its_own_kernel, a_macro_writes_a_kernel);
