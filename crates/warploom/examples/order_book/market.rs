//! The messages and states of the exchange.

use warploom::prelude::*;

/// The most orders that rest in a book.
pub const DEPTH: usize = 64;
pub const TRADERS: usize = 16;

#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
pub enum Side {
    #[default]
    Buy,
    Sell,
}

/// An offer to trade at `price` or better. With no quantity, it is a free slot of a book.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
pub struct Order {
    /// Its position among its symbol's orders, from 1.
    pub number: u32,
    pub trader: u32,
    pub side: Side,
    pub price: u32,
    pub quantity: u32,
}

/// A book's reply: how much of an order traded at once, and for how much in all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
pub struct Execution {
    pub quantity: u32,
    pub value: u32,
}

/// A trade between two orders.
#[derive(Clone, Copy, Element)]
pub struct Fill {
    pub symbol: u32,
    pub buyer: u32,
    pub seller: u32,
    pub price: u32,
    pub quantity: u32,
}

/// What one trader has of one symbol.
#[derive(Clone, Copy, Debug, Default, PartialEq, Element)]
pub struct Position {
    pub shares: i64,
    pub cash: i64,
    /// The most shares ever held or owed, which depends on the order of the fills.
    pub peak: i64,
}

/// The same orders for a symbol in every run.
pub fn random_orders(symbol: usize, count: u32) -> Vec<Order> {
    let mut random = fastrand::Rng::with_seed(symbol as u64);
    let order = |number| Order {
        number,
        trader: random.u32(..TRADERS as u32),
        side: if random.bool() { Side::Buy } else { Side::Sell },
        price: random.u32(90..=110),
        quantity: random.u32(1..=100),
    };
    (1..=count).map(order).collect()
}
