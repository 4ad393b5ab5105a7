//! Structs as locals and constants.

use warploom::prelude::*;

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
struct Mixed {
    flag: bool,
    wide: u64,
    r#type: i8,
    real: f32,
    short: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Metres(u32, u8);

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Unit;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Pair<A, B = u8>
where
    A: Copy,
{
    first: A,
    second: B,
}

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Stack<T, const N: usize> {
    items: [T; N],
    len: usize,
}

#[device]
impl<T: Element + Default, const N: usize> Stack<T, N> {
    fn new() -> Self {
        Self {
            items: [T::default(); N],
            len: 0,
        }
    }

    fn push(&mut self, item: T) -> Result<(), T> {
        let Some(slot) = self.items.get_mut(self.len) else {
            return Err(item);
        };
        *slot = item;
        self.len += 1;
        Ok(())
    }

    fn pop(&mut self) -> Option<T> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

const ORIGIN: Mixed = Mixed {
    flag: true,
    wide: u64::MAX,
    r#type: -128,
    real: 0.5,
    short: 9,
};

#[device]
fn each_kind(n: u32) -> (Mixed, Mixed, Pair<Metres, Unit>) {
    let short = n as u16;
    let mut mixed = Mixed {
        short,
        r#type: n as i8 - 40,
        ..ORIGIN
    };
    let before = mixed;
    if n % 3 == 1 {
        mixed.wide -= u64::from(n) << 33;
        mixed.flag = !mixed.flag;
    } else if n % 3 == 2 {
        mixed = Mixed {
            real: mixed.real + ORIGIN.real,
            ..Default::default()
        };
    }
    let mut pair = Pair {
        first: Metres(n, 1),
        second: Unit,
    };
    pair.first.1 += short as u8;
    (before, mixed, pair)
}

#[device]
fn fields_are_evaluated_as_written(n: u32) -> Pair<u32, Pair<u32, u32>> {
    let mut count = n;
    let mut next = || {
        count += 1;
        count
    };
    Pair {
        second: Pair {
            second: next(),
            ..Pair {
                first: next(),
                second: next(),
            }
        },
        first: next(),
    }
}

#[device]
fn churn<const N: usize>(n: u32) -> (Stack<(u8, u32), N>, u32) {
    let (mut stack, mut lost) = (Stack::new(), 0);
    for k in 0..n {
        if (k + n) % 4 == 3 {
            lost += stack.pop().map_or(1000, |(_, item)| item);
        } else if let Err((low, _)) = stack.push((k as u8, k * n)) {
            lost += u32::from(low);
        }
    }
    (stack, lost)
}

type Churned<const N: usize> = (Stack<(u8, u32), N>, u32);

#[device]
fn const_generic(n: u32) -> (Churned<0>, Churned<8>, Churned<9>) {
    (churn(n), churn(n), churn::<9>(n))
}

as_on_the_host! {
    each_kind -> (Mixed, Mixed, Pair<Metres, Unit>),
    fields_are_evaluated_as_written -> Pair<u32, Pair<u32, u32>>,
    const_generic -> (Churned<0>, Churned<8>, Churned<9>),
}
