use warploom::prelude::*;

struct Point(f32);

impl Point {
    #[device]
    fn x(self) -> f32 {
        self.0
    }
}

fn main() {}
