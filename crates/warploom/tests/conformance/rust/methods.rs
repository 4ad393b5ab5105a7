//! Inherent methods and traits. The prelude is left out, as a user may leave it out.

use warploom::{Element, device};

#[derive(Clone, Copy, Debug, PartialEq, Element)]
struct Counter {
    count: u32,
    step: u32,
}

#[device]
impl Counter {
    const START: u32 = 100;

    fn new(step: u32) -> Self {
        Counter {
            count: Self::START,
            step,
        }
    }

    fn peek(&self) -> u32 {
        self.count
    }

    fn tick(&mut self) -> &mut Self {
        self.count += self.step;
        self
    }

    fn ticked(mut self) -> Self {
        self.tick();
        self
    }

    fn field(&mut self, first: bool) -> &mut u32 {
        if first {
            &mut self.count
        } else {
            &mut self.step
        }
    }

    fn min(self, other: Self) -> Self {
        if self.step < other.step { self } else { other }
    }

    fn apply<T>(&self, f: impl Fn(&Self) -> T) -> T {
        f(self)
    }
}

#[device]
fn receivers(n: u32) -> ([Counter; 3], [u32; 4]) {
    let mut counters = [Counter::new(1), Counter::new(n), Counter::new(7)];
    let chosen = &mut counters[n as usize % 3];
    chosen.tick().tick();
    let copy = chosen.ticked();
    *chosen.field(n & 1 == 0) += 1000;
    let twice_removed = &&counters[1];
    let seen = [
        twice_removed.ticked().peek(),
        Counter::peek(&copy) + <Counter>::new(n).tick().peek(),
        counters[1].min(counters[2]).apply(|c| c.step),
        Counter::START + twice_removed.step,
    ];
    Counter::tick(&mut counters[0]);
    (counters, seen)
}

#[device]
trait Area {
    fn area(&self) -> u32;

    fn is_large(&self) -> bool {
        self.area() > 500
    }
}

#[device]
trait Figure: Area + Sized {
    type Side: warploom::Int;
    const CORNERS: u32;

    fn with_side(side: Self::Side) -> Self;

    fn side(&self) -> Self::Side;

    fn doubled(&self) -> Self {
        Self::with_side(self.side() + self.side())
    }

    fn beats<F: Figure>(&self, other: &F) -> bool {
        self.area() + Self::CORNERS > other.area() + F::CORNERS
    }
}

#[derive(Clone, Copy, Element)]
struct Square(u8);

#[derive(Clone, Copy, Element)]
struct Triangle(u32);

#[device]
impl Area for Square {
    fn area(&self) -> u32 {
        u32::from(self.0).pow(2)
    }
}

#[device]
impl Area for Triangle {
    fn area(&self) -> u32 {
        self.0 * self.0 / 2
    }

    fn is_large(&self) -> bool {
        self.0 > 5
    }
}

macro_rules! figures {
    ($($figure:ident: $side:ty, $corners:expr;)*) => {$(
        #[device]
        impl Figure for $figure {
            type Side = $side;
            const CORNERS: u32 = $corners;

            fn with_side(side: Self::Side) -> Self {
                Self(side)
            }

            fn side(&self) -> $side {
                self.0
            }
        }
    )*};
}

figures! {
    Square: u8, 4;
    Triangle: u32, 1 + 2;
}

#[device]
trait Cost<Currency> {
    fn cost(&self, rate: Currency) -> Currency;
}

#[device]
impl<T: Area> Cost<u32> for T {
    fn cost(&self, rate: u32) -> u32 {
        rate * self.area()
    }
}

#[device]
impl Cost<i8> for Square {
    fn cost(&self, rate: i8) -> i8 {
        -rate
    }
}

#[device]
impl<A: Area, B: Area> Area for (A, B) {
    fn area(&self) -> u32 {
        self.0.area() + self.1.area()
    }
}

#[device]
fn largeness(figure: &impl Figure) -> [bool; 2] {
    [figure.is_large(), figure.doubled().is_large()]
}

#[device]
fn traits(n: u32) -> ([[bool; 2]; 2], bool, u32, i8) {
    let square = Square::with_side(n as u8 / 2);
    let triangle = <Triangle as Figure>::with_side(n % 40);
    let cost = (square, (triangle, square)).cost(3_u32) + Area::area(&triangle);
    let large = [largeness(&square), largeness(&triangle)];
    (large, square.beats(&triangle), cost, square.cost(n as i8))
}

#[test]
fn a_device_trait_is_still_an_object_on_the_host() {
    let figures: [&dyn Area; 2] = [&Square(6), &Triangle(6)];
    assert_eq!(
        figures.map(|f| (f.area(), f.is_large())),
        [(36, false), (18, true)]
    );
}

#[device]
trait Namesake {
    fn abs(&self) -> f32;
    fn floor(self) -> f32;
}

#[device]
impl Namesake for f32 {
    fn abs(&self) -> f32 {
        *self + 1000.0
    }

    fn floor(self) -> f32 {
        self.floor() + 2000.0
    }
}

#[device]
fn floor_of<T: Namesake>(value: T) -> f32 {
    value.floor()
}

/// An inherent method wins, unless the trait's fits the receiver with fewer dereferences.
#[device]
fn namesakes(n: u32) -> [f32; 6] {
    let x = 3.25 - n as f32;
    let reference = &x;
    [
        x.abs(),
        reference.abs(),
        Namesake::abs(&x),
        x.floor(),
        floor_of(x),
        Namesake::floor(x),
    ]
}

as_on_the_host! {
    receivers -> ([Counter; 3], [u32; 4]),
    traits -> ([[bool; 2]; 2], bool, u32, i8),
    namesakes -> [f32; 6],
}
