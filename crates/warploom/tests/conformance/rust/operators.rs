//! Operators, conversions and comparisons on a user's types.

use std::cmp::Ordering;
use std::ops::*;

use warploom::prelude::*;

#[device]
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Element)]
struct Vector<T>(T, T);

macro_rules! componentwise {
    ($($trait:ident $method:ident $update:ident $update_method:ident $op:tt;)*) => {$(
        #[device]
        impl<T: Element + $trait<Output = T>> $trait for Vector<T> {
            type Output = Self;

            fn $method(self, other: Self) -> Self::Output {
                Vector(self.0 $op other.0, self.1 $op other.1)
            }
        }

        #[device]
        impl<T> $update for Vector<T> where T: Element + $trait<Output = T> {
            fn $update_method(&mut self, other: Self) {
                *self = *self $op other;
            }
        }
    )*};
}

componentwise! {
    Add add AddAssign add_assign +;
    Sub sub SubAssign sub_assign -;
    Mul mul MulAssign mul_assign *;
    Div div DivAssign div_assign /;
    Rem rem RemAssign rem_assign %;
    BitAnd bitand BitAndAssign bitand_assign &;
    BitOr bitor BitOrAssign bitor_assign |;
    BitXor bitxor BitXorAssign bitxor_assign ^;
    Shl shl ShlAssign shl_assign <<;
    Shr shr ShrAssign shr_assign >>;
}

#[device]
impl<T: Element + Neg<Output = T>> Neg for Vector<T> {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

#[device]
impl Not for Vector<i32> {
    type Output = bool;

    fn not(self) -> bool {
        self.0 < 0
    }
}

#[device]
impl Mul<Vector<i32>> for i32 {
    type Output = Vector<i32>;

    fn mul(self, Vector(x, y): Vector<i32>) -> Vector<i32> {
        Vector(self * x, self * y)
    }
}

#[device]
impl Sub<&Vector<i32>> for &Vector<i32> {
    type Output = i64;

    fn sub(self, other: &Vector<i32>) -> i64 {
        i64::from(self.0 - other.1)
    }
}

#[device]
fn tripled<T: Element + Add<Output = T>>(value: T) -> T {
    value + value + value
}

#[device]
#[expect(clippy::op_ref)]
fn arithmetic(n: u32) -> ([Vector<i32>; 6], Vector<Vector<i32>>, bool, i64) {
    let (a, b) = (Vector(n as i32 - 30, 77), Vector(3, n as i32 % 5 + 1));
    let mut updated = [a; 2];
    let c = &mut updated[n as usize % 2];
    *c += b;
    *c *= a;
    *c -= b;
    *c /= b;
    *c <<= b;
    *c ^= a;
    *c |= b;
    *c >>= b;
    *c &= a;
    *c %= Vector(11, 13);
    let results = [
        a + b * a - b,
        a / b % b,
        (a & b) | (a ^ -b),
        (2 * a) << b >> b,
        updated[0],
        updated[1],
    ];
    (
        results,
        tripled(Vector(a, b)),
        !a,
        &a - &b + tripled(&1 + -&2_i64),
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Matrix([u32; 6]);

#[device]
impl Index<(usize, usize)> for Matrix {
    type Output = u32;

    fn index(&self, (row, column): (usize, usize)) -> &u32 {
        &self.0[3 * row + column]
    }
}

#[device]
impl IndexMut<(usize, usize)> for Matrix {
    fn index_mut(&mut self, (row, column): (usize, usize)) -> &mut Self::Output {
        self.0[0] += 1;
        &mut self.0[3 * row + column]
    }
}

#[device]
impl Index<usize> for Matrix {
    type Output = [u32];

    fn index(&self, row: usize) -> &[u32] {
        &self.0[3 * row..][..3]
    }
}

#[derive(Clone, Copy, Element)]
enum Axis {
    X,
    Y,
}

#[device]
impl Index<Axis> for [u32; 2] {
    type Output = u32;

    fn index(&self, axis: Axis) -> &u32 {
        &self[1 - axis as usize]
    }
}

#[device]
fn clear_corner<M: Element + IndexMut<(usize, usize), Output = u32>>(matrix: &mut M) {
    matrix[(1, 2)] -= matrix[(1, 2)];
}

#[device]
fn indexing(n: u32) -> (Matrix, u32) {
    let (mut matrix, at) = (Matrix([1, 2, 3, 4, 5, 6]), (n as usize % 2, n as usize % 3));
    matrix[at] = 10 * matrix[(1, 1)];
    matrix[(0, 1)] += n;
    clear_corner(&mut matrix);
    let axis = if n % 5 < 2 { Axis::X } else { Axis::Y };
    (
        matrix,
        matrix[at.0][1] + matrix[1].len() as u32 + [n, 500][axis],
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Wrapped(u32);

#[device]
impl From<u8> for Wrapped {
    fn from(byte: u8) -> Self {
        Self(byte.into())
    }
}

#[device]
impl From<Wrapped> for u64 {
    fn from(wrapped: Wrapped) -> u64 {
        u64::from(wrapped.0) + 1
    }
}

#[device]
impl From<&Wrapped> for u64 {
    fn from(wrapped: &Wrapped) -> u64 {
        u64::from(wrapped.0) + 2
    }
}

#[device]
fn converted<S, T: Element + From<S>>(value: S) -> T {
    T::from(value)
}

#[device]
fn conversions(n: u32) -> ([Wrapped; 3], [u64; 4]) {
    let (byte, wrapped) = (n as u8, &Wrapped(n));
    (
        [Wrapped::from(byte), byte.into(), converted(*wrapped)],
        [
            (*wrapped).into(),
            wrapped.into(),
            From::from(wrapped),
            converted(n > 9),
        ],
    )
}

/// Equal if they agree modulo 4, and in order only if they agree modulo 2.
#[derive(Clone, Copy, Element)]
struct Residue(u32);

#[device]
impl PartialEq for Residue {
    fn eq(&self, other: &Self) -> bool {
        self.0 % 4 == other.0 % 4
    }
}

#[device]
impl PartialEq<u32> for Residue {
    fn eq(&self, other: &u32) -> bool {
        self.0 % 4 == *other
    }
}

#[device]
impl PartialOrd for Residue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        (self.0 % 2 == other.0 % 2).then(|| (self.0 % 4).cmp(&(other.0 % 4)))
    }
}

#[device]
#[derive(Clone, Copy, PartialEq, PartialOrd, Element)]
enum Token {
    End,
    Real(f32),
    Pair { residue: Residue, rest: [u8; 2] },
}

/// Its `==` is the host's, though the `impl` has no attribute.
#[derive(Clone, Copy, Element)]
enum Card {
    Red,
    Black,
    Joker,
}

impl PartialEq for Card {
    fn eq(&self, other: &Self) -> bool {
        matches!(self, Self::Joker) || *self as u8 == *other as u8
    }
}

#[device]
fn relations<T: PartialOrd>(a: T, b: T) -> [bool; 6] {
    [a == b, a != b, a < b, a <= b, a > b, a >= b]
}

#[device]
fn token(n: u32) -> Token {
    match n {
        0 => Token::End,
        1..4 => Token::Real([f32::NAN, 0.0, -0.0][n as usize - 1]),
        _ => Token::Pair {
            residue: Residue(n),
            rest: [0, n as u8 / 8],
        },
    }
}

#[device]
fn comparisons(n: u32) -> ([[bool; 6]; 5], [bool; 2]) {
    let (a, b) = (n % 9, n / 8);
    let card = |n: u32| [Card::Red, Card::Black, Card::Joker][n as usize % 3];
    let all = [
        relations(Residue(a), Residue(b)),
        relations(token(a), token(b)),
        relations(&Vector(a / 3, b), &Vector(b / 3, a)),
        relations((a / 4, a.checked_sub(3)), (b / 4, b.checked_sub(3))),
        relations([a, b].get(a as usize % 3), [b, 4].get(b as usize % 3)),
    ];
    (all, [Residue(a) == b, card(a) == card(b)])
}

#[device]
fn orderings(n: u32) -> ([Ordering; 3], Option<Ordering>, [bool; 6]) {
    let reals = [f32::NAN, -0.0, 0.0, -1.5, f32::INFINITY, -f32::NAN];
    let (x, y) = (reals[n as usize % 6], reals[n as usize / 6 % 6]);
    let order = (n as i32 % 3 - 1).cmp(&0);
    let tests = [
        order.is_lt(),
        order.is_le(),
        order.is_eq(),
        order.is_ne(),
        order.is_ge(),
        order.is_gt(),
    ];
    (
        [order.reverse(), order.then(n.cmp(&34)), x.total_cmp(&y)],
        (x, 1).partial_cmp(&(y, n % 3)),
        tests,
    )
}

as_on_the_host! {
    arithmetic -> ([Vector<i32>; 6], Vector<Vector<i32>>, bool, i64),
    indexing -> (Matrix, u32),
    conversions -> ([Wrapped; 3], [u64; 4]),
    comparisons -> ([[bool; 6]; 5], [bool; 2]),
    orderings -> ([Ordering; 3], Option<Ordering>, [bool; 6]),
}
