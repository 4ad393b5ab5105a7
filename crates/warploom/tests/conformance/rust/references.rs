//! References that are chosen at run time, and references to references.

use warploom::prelude::*;

use super::mix;

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Cell {
    value: u32,
    history: [u32; 2],
}

#[device]
impl Cell {
    fn new(value: u32) -> Self {
        Self {
            value,
            history: [value + 1, value + 2],
        }
    }

    fn bumped(mut self) -> u32 {
        self.value += 1;
        self.value
    }
}

#[device]
#[expect(clippy::manual_find)]
fn first_above(values: &mut [u32], limit: u32) -> Option<&mut u32> {
    for value in values {
        if *value > limit {
            return Some(value);
        }
    }
    None
}

#[device]
fn through_branches(n: u32) -> (u32, Cell, [u32; 3], u32) {
    let (mut single, mut cell, mut short, mut long) = (1, Cell::new(n), [5, 30, 60], [2; 20]);
    let spare = if n > 60 { &mut 7 } else { &mut long[19] };
    *spare += 1;
    let seen = *spare;
    let target = match n % 4 {
        0 => &mut single,
        1 => &mut cell.history[n as usize / 4 % 2],
        2 => first_above(&mut short, n).unwrap_or(&mut cell.value),
        _ => 'search: {
            for (at, slot) in long.iter_mut().enumerate() {
                if at as u32 == n {
                    break 'search slot;
                }
            }
            &mut short[0]
        }
    };
    *target += 100 * seen;
    (
        single,
        cell,
        short,
        long.iter().fold(0, |sum, x| 2 * sum + x),
    )
}

#[device]
fn slices_of_each_kind(n: u32) -> [u32; 3] {
    const TABLE: [Cell; 5] = [Cell {
        value: 4,
        history: [5, 6],
    }; 5];
    let (none, one, many) = ([], [Cell::new(n)], [Cell::new(2 * n); 7]);
    let cells: &[Cell] = match n % 5 {
        0 => &none,
        1 => &one,
        2 => &many[n as usize % 3..],
        3 => &TABLE,
        _ => &[Cell::new(1), Cell::new(n + 1)],
    };
    let mut sum = 0;
    for cell in cells {
        mix(&mut sum, cell.history[n as usize % 2]);
    }
    [
        sum,
        cells.len() as u32,
        cells.last().map_or(0, |cell| cell.value),
    ]
}

/// The empty option has no element to point to, which must not affect threads that pick the other.
#[device]
fn beside_an_empty_slice(n: u32) -> u32 {
    let (none, two) = ([], [[n, 1], [2, n + 3]]);
    let rows: &[[u32; 2]] = if n % 3 == 1 { &none } else { &two };
    let options = [None, Some(&two[1][..])];
    let from_option = match &options[n as usize % 2] {
        Some(row) => row[1],
        None => 0,
    };
    from_option + if rows.is_empty() { 1000 } else { rows[1][1] }
}

#[device]
fn successor(value: &u32) -> u32 {
    let mut copy = *value;
    copy += 1;
    copy
}

#[device]
fn copies_through_two_references(n: u32) -> (u32, [Cell; 2], u32) {
    let (mut a, mut b, mut count) = (Cell::new(n), Cell::new(7), n);
    let mut sum = 0;
    for cell in [&a, &b].iter() {
        mix(&mut sum, cell.bumped());
    }
    for value in &[&count, &a.value] {
        mix(&mut sum, successor(value));
    }
    for cell in [&mut a, &mut b] {
        cell.value += 10;
    }
    let mut both = [&mut count, &mut b.value];
    *both[n as usize % 2] += 100;
    for value in &mut both {
        **value *= 2;
    }
    (sum, [a, b], count)
}

#[device]
fn slices_through_two_references(n: u32) -> u32 {
    let (two, three) = ([n, 1], [2, n, 3]);
    let rows: [&[u32]; 3] = [&two, &three, &three[n as usize % 3..]];
    let mut sum = 0;
    for &row in &rows {
        mix(&mut sum, row.len() as u32 + row[row.len() - 1]);
    }
    let chosen: &[u32] = if n & 1 == 0 { &two } else { &three };
    let length = |row: &&[u32]| {
        let row = *row;
        row.len() as u32
    };
    sum + length(&chosen)
}

#[kernel]
fn add_to_either(i: usize, fallback: &[u32], evens: &mut [u32], odds: &mut [u32]) {
    let (local, half) = ([1000], i / 2);
    let source = if half < fallback.len() {
        &fallback[half..]
    } else {
        &local
    };
    let target = if i & 1 == 0 { evens } else { odds };
    target[half] += source[0] + i as u32;
}

fn data_is_chosen_at_run_time(ctx: &Context) {
    let [evens, odds] = [10, 20].map(|first| ctx.data(vec![first; 3]));
    ctx.parallel_for(6, add_to_either(&ctx.data(vec![100, 200]), &evens, &odds))
        .unwrap();
    assert_eq!(evens.to_vec().unwrap(), [110, 212, 1014]);
    assert_eq!(odds.to_vec().unwrap(), [121, 223, 1025]);
}

on_every_place!(data_is_chosen_at_run_time);

as_on_the_host! {
    through_branches -> (u32, Cell, [u32; 3], u32),
    slices_of_each_kind -> [u32; 3],
    beside_an_empty_slice -> u32,
    copies_through_two_references -> (u32, [Cell; 2], u32),
    slices_through_two_references -> u32,
}
