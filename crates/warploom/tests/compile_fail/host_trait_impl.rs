use warploom::prelude::*;

#[device]
trait Area {
    fn area(self) -> f32
    where
        Self: Sized,
    {
        0.0
    }
}

impl Area for f32 {
    fn area(self) -> f32 {
        self * self
    }
}

fn main() {}
