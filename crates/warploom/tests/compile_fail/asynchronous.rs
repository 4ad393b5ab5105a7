use warploom::prelude::*;

#[device]
async fn later() {}

fn main() {}
