//! The examples that check themselves, run as a user runs them. `cg` has tests of its own.

mod bfs;
mod checked;
mod cholesky;
mod cublas;
mod heat;
mod launcher;
mod mandelbrot;
mod order_book;
mod quicksort;
mod reference;
mod responsive;
mod run;
