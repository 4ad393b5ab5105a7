//! `println!` and its relatives. Each line that a test prints starts with `>`.

use warploom::f16;
use warploom::prelude::*;

use crate::child::output_of;

pub fn lines(text: &str) -> Vec<&str> {
    let marked = text.lines().filter_map(|line| line.strip_prefix('>'));
    marked.collect()
}

#[derive(Clone, Copy, Debug, Element)]
struct Reading {
    at: [i8; 2],
    level: Option<f16>,
}

#[kernel]
fn show(_: usize, n: i64, x: f32, width: usize, reading: &Reading) {
    println!(">{n} {n:+08} {:#x} {n:>width$}|", n as u8);
    println!(">{x} {x:.2} {x:e} {:?} {}", x / 0.0, x > 0.0);
    println!(">{reading:?} {1:?} {0}", width, (u64::MAX, reading.at));
    print!(">{{one}} ");
    print!("line");
    println!();
    eprint!(">to ");
    eprintln!("stderr {n}");
}

/// The kernel has no output to wait for, so it is dropping the context that waits.
fn formats_are_rusts(ctx: &Context) {
    let (n, x, width) = (-42_i64, 1234.567_f32, 7);
    let reading = Reading {
        at: [-128, 5],
        level: Some(f16::from_f32(0.5)),
    };
    let program = || {
        let call = show(n, x, width, &ctx.scalar(reading));
        ctx.parallel_for(1, call).unwrap();
    };
    let Some(written) = output_of(&[], program) else {
        return;
    };
    let expected = [
        format!("{n} {n:+08} {:#x} {n:>width$}|", n as u8),
        format!("{x} {x:.2} {x:e} inf true"),
        format!("{reading:?} {:?} {width}", (u64::MAX, reading.at)),
        "{one} line".to_owned(),
    ];
    assert_eq!(lines(&written.stdout), expected);
    assert_eq!(lines(&written.stderr), ["to stderr -42"]);
}

#[kernel]
fn count_aloud(t: Thread, done: &mut [bool]) {
    for step in 0..t.rank() % 4 {
        println!(">{} {step}", t.rank());
    }
    t.block().sync();
    println!(">{} done", t.rank());
    done[t.rank()] = true;
}

fn each_threads_lines_come_in_order_before_its_results(ctx: &Context) {
    let program = || {
        let done = ctx.data(vec![false; 200]);
        ctx.launch(par(5).con(40), count_aloud(&done)).unwrap();
        done.to_vec().unwrap();
        println!(">read");
    };
    let Some(written) = output_of(&[], program) else {
        return;
    };
    let mut found = lines(&written.stdout);
    assert_eq!(found.pop(), Some("read"));
    found.sort_by_key(|line| line.split_once(' ').unwrap().0.parse::<usize>().unwrap());
    let expected = (0..200).flat_map(|rank| {
        let steps = (0..rank % 4).map(move |step| format!("{rank} {step}"));
        steps.chain([format!("{rank} done")])
    });
    assert_eq!(found, Vec::from_iter(expected));
}

#[kernel]
fn last_words(i: usize, x: &mut [u32]) {
    println!(">before {i}");
    x[i] = 1; // last words
    println!(">after {i}");
}

fn a_fault_keeps_earlier_output_and_stops_later(ctx: &Context) {
    let program = || {
        let x = ctx.data(vec![0]);
        for i in [0, 1, 0] {
            ctx.parallel_for(i..i + 1, last_words(&x)).unwrap();
        }
        assert!(fault!(x.to_vec(), "last_words", "last words").starts_with("index 1 "));
    };
    if let Some(written) = output_of(&[], program) {
        assert_eq!(lines(&written.stdout), ["before 0", "after 0", "before 1"]);
    }
}

#[kernel]
fn quote(_: usize, n: u32) {
    println!(">\"%n %s\\ */ ??/ \t größe \0 {n}");
}

fn text_that_means_something_to_printf_is_harmless(ctx: &Context) {
    if let Some(written) = output_of(&[], || ctx.parallel_for(1, quote(3)).unwrap()) {
        assert_eq!(lines(&written.stdout), ["\"%n %s\\ */ ??/ \t größe \0 3"]);
    }
}

#[kernel]
fn chatter(i: usize) {
    println!(">{i}");
}

fn no_line_is_lost_from_a_flood(ctx: &Context) {
    const LINES: usize = 150_000;
    if let Some(written) = output_of(&[], || ctx.parallel_for(LINES, chatter()).unwrap()) {
        let numbers = lines(&written.stdout).into_iter().map(str::parse::<usize>);
        let mut numbers = numbers.collect::<Result<Vec<_>, _>>().unwrap();
        numbers.sort_unstable();
        assert!(numbers == Vec::from_iter(0..LINES), "{}", numbers.len());
    }
}

on_every_place!(
    formats_are_rusts,
    each_threads_lines_come_in_order_before_its_results,
    a_fault_keeps_earlier_output_and_stops_later,
    text_that_means_something_to_printf_is_harmless,
    no_line_is_lost_from_a_flood,
);
