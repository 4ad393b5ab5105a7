//! The actors: a book for each symbol, and one that hears from them all of every fill.

use warploom::actor::SendError;
use warploom::prelude::*;

use crate::market::{Execution, Fill, Order, Position, Side, TRADERS};

/// The priority of a slot that an order cannot trade with.
const NO_MATCH: u64 = u64::MAX;

/// Trades an order with the best that rest in the book, and leaves the remainder there.
///
/// Each thread looks after one slot and touches no other, so only the collectives need to wait.
#[actor]
pub fn book(me: Actor<Order>, slots: &mut [Order], order: Order, risk: ActorId) -> Execution {
    let block = me.thread().block();
    let own = &mut slots[block.rank()];
    let (mut left, mut value) = (order.quantity, 0);
    while left > 0 {
        let own_priority = priority(*own, order);
        let best = block.reduce(own_priority, Min);
        if best == NO_MATCH {
            break;
        }
        let mut quantity = 0;
        if own_priority == best {
            quantity = left.min(own.quantity);
            own.quantity -= quantity;
            report(me, risk, fill(me.index(), *own, order, quantity));
        }
        let [traded, paid] = block.reduce([quantity, quantity * own.price], Sum);
        left -= traded;
        value += paid;
    }

    if left > 0 {
        // The remainder takes a free slot, or else that of the oldest order.
        let number = if own.quantity == 0 { 0 } else { own.number };
        let claim = pair(number, block.rank() as u32);
        if block.reduce(claim, Min) == claim {
            *own = order;
            own.quantity = left;
        }
    }
    let quantity = order.quantity - left;
    Execution { quantity, value }
}

/// Keeps each trader's position in each symbol.
#[actor]
pub fn risk(_me: Actor<Fill>, positions: &mut [Position], fill: Fill) {
    let quantity = i64::from(fill.quantity);
    for (trader, bought) in [(fill.buyer, quantity), (fill.seller, -quantity)] {
        let position = &mut positions[fill.symbol as usize * TRADERS + trader as usize];
        position.shares += bought;
        position.cash -= bought * i64::from(fill.price);
        position.peak = position.peak.max(position.shares.abs());
    }
}

/// Least for the best price, and at one price for the oldest order.
#[device]
fn priority(resting: Order, incoming: Order) -> u64 {
    if resting.quantity == 0 || resting.side == incoming.side {
        return NO_MATCH;
    }
    match incoming.side {
        Side::Buy if resting.price <= incoming.price => pair(resting.price, resting.number),
        Side::Sell if resting.price >= incoming.price => pair(!resting.price, resting.number),
        _ => NO_MATCH,
    }
}

/// One number that sorts as the pair does.
#[device]
fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) << 32 | u64::from(second)
}

#[device]
fn fill(symbol: usize, resting: Order, incoming: Order, quantity: u32) -> Fill {
    let (buyer, seller) = match incoming.side {
        Side::Buy => (incoming.trader, resting.trader),
        Side::Sell => (resting.trader, incoming.trader),
    };
    Fill {
        symbol: symbol as u32,
        buyer,
        seller,
        price: resting.price,
        quantity,
    }
}

/// Waits for room, which must come, as the risk actor waits for no one.
#[device]
fn report(me: Actor<Order>, risk: ActorId, fill: Fill) {
    while let Err(error) = me.send(risk, fill) {
        assert!(error == SendError::Full, "cannot report a fill: {error}");
    }
}
