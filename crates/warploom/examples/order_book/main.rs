//! A matching engine with an actor for each symbol, and a risk actor that they tell of each fill.
//!
//! ```text
//! cargo run --release --example order_book -- [--place P] [--symbols N] [--orders N]
//! ```
//!
//! Start with `exchange.rs`. The manual is `docs/examples.md`.

#[path = "../common/mod.rs"]
mod common;
mod exchange;
mod market;
mod model;

use std::fmt::Write;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Parser, value_parser};
use warploom::actor::ActorRef;
use warploom::con;

use crate::common::times::Times;
use crate::market::{DEPTH, Execution, Order, Position, TRADERS, random_orders};
use crate::model::Model;

const TIMEOUT: Duration = Duration::from_secs(60);

/// Matches orders in resident actors, checks them against a model, and times their replies.
#[derive(Parser)]
#[command(name = "order_book")]
struct Options {
    /// How many books, each with a thread of the host as its client
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u16).range(1..=128))]
    symbols: u16,

    /// The orders for each symbol
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = value_parser!(u32).range(1..=1_000_000))]
    orders: u32,

    /// The fills that may wait for the risk actor
    #[arg(long, value_name = "N", default_value_t = 128)]
    mailbox: usize,

    #[command(flatten)]
    context: common::ContextOptions,
}

fn main() -> ExitCode {
    common::conclude(run(&Options::parse()))
}

fn run(options: &Options) -> Result<String> {
    let (ctx, symbols) = (options.context.open()?, usize::from(options.symbols));

    // Each row of the states is one actor's.
    let positions = ctx.data(vec![Position::default(); symbols * TRADERS]);
    let positions = positions.reshape([1, symbols * TRADERS])?;
    let slots = ctx.data(vec![Order::default(); symbols * DEPTH]);
    let slots = slots.reshape([symbols, DEPTH])?;
    let risk = ctx.spawn(con(1), exchange::risk(&positions).mailbox(options.mailbox))?;
    let books = ctx.spawn(con(DEPTH), exchange::book(&slots, risk[0].id()))?;

    let (models, times): (Vec<_>, Vec<_>) = thread::scope(|scope| {
        let start = |(symbol, book)| scope.spawn(move || trade(symbol, book, options.orders));
        let clients: Vec<_> = books.iter().enumerate().map(start).collect();
        (clients.into_iter())
            .map(|client| client.join().expect("a client does not panic"))
            .collect::<Result<_>>()
    })?;

    // A book replies after it has sent its fills, so the last are now in the risk actor's mailbox.
    risk.drain(TIMEOUT)?;
    let expected: Vec<_> = models.iter().flat_map(|model| model.positions).collect();
    common::compare("the positions", &risk.state(TIMEOUT)?.to_vec()?, &expected)?;
    for (slots, model) in books.state(TIMEOUT)?.to_vec()?.chunks(DEPTH).zip(&models) {
        common::compare("the resting orders", &oldest_first(slots), &model.resting)?;
    }

    let total = |count: fn(&Model) -> usize| models.iter().map(count).sum::<usize>();
    let times = times.concat();
    let mut report = format!("place       {} ({})\n", ctx.place(), ctx.engine());
    writeln!(report, "orders      {}", times.len())?;
    writeln!(report, "fills       {}", total(|model| model.fills))?;
    writeln!(report, "resting     {}", total(|model| model.resting.len()))?;
    let times = Times::new(times);
    for (name, percent) in [("p50", 50), ("p90", 90), ("p99", 99), ("most", 100)] {
        let microseconds = times.percentile(percent).as_secs_f64() * 1e6;
        writeln!(report, "{name:<12}{microseconds:.1} µs")?;
    }
    Ok(report)
}

/// Gives a book its orders one by one, and checks and times each reply.
fn trade(
    symbol: usize,
    book: &ActorRef<Order, Execution>,
    orders: u32,
) -> Result<(Model, Vec<Duration>)> {
    let (mut model, mut times) = (Model::default(), Vec::new());
    for order in random_orders(symbol, orders) {
        let start = Instant::now();
        let found = book.ask(order, TIMEOUT)?;
        times.push(start.elapsed());
        let expected = model.execute(order);
        ensure!(
            found == expected,
            "book {symbol} answered {order:?} with {found:?}, but the host has {expected:?}"
        );
    }
    Ok((model, times))
}

fn oldest_first(slots: &[Order]) -> Vec<Order> {
    let mut orders = slots.to_vec();
    orders.retain(|order| order.quantity > 0);
    orders.sort_unstable_by_key(|order| order.number);
    orders
}
