//! One symbol's market in plain Rust, which the actors must agree with.

use std::cmp::Reverse;

use crate::market::{DEPTH, Execution, Order, Position, Side, TRADERS};

#[derive(Default)]
pub struct Model {
    /// The oldest is first.
    pub resting: Vec<Order>,
    pub positions: [Position; TRADERS],
    pub fills: usize,
}

impl Model {
    pub fn execute(&mut self, mut order: Order) -> Execution {
        let mut execution = Execution::default();
        while order.quantity > 0
            && let Some(best) = self.best_match(order)
        {
            let quantity = order.quantity.min(best.quantity);
            best.quantity -= quantity;
            order.quantity -= quantity;
            execution.quantity += quantity;
            execution.value += quantity * best.price;

            let best = *best;
            let (buy, sell) = match order.side {
                Side::Buy => (order, best),
                Side::Sell => (best, order),
            };
            self.trade(buy.trader, quantity.into(), best.price);
            self.trade(sell.trader, -i64::from(quantity), best.price);
            self.fills += 1;
            self.resting.retain(|resting| resting.quantity > 0);
        }
        if order.quantity > 0 {
            if self.resting.len() == DEPTH {
                self.resting.remove(0);
            }
            self.resting.push(order);
        }
        execution
    }

    /// Of several at the best price, `min_by_key` gives the first.
    fn best_match(&mut self, order: Order) -> Option<&mut Order> {
        let others = (self.resting.iter_mut()).filter(|other| other.side != order.side);
        match order.side {
            Side::Buy => others
                .filter(|ask| ask.price <= order.price)
                .min_by_key(|ask| ask.price),
            Side::Sell => others
                .filter(|bid| bid.price >= order.price)
                .min_by_key(|bid| Reverse(bid.price)),
        }
    }

    fn trade(&mut self, trader: u32, bought: i64, price: u32) {
        let position = &mut self.positions[trader as usize];
        position.shares += bought;
        position.cash -= bought * i64::from(price);
        position.peak = position.peak.max(position.shares.abs());
    }
}
