//! Records of many kinds through shuffles, stores and checkpoints.

mod compact;
mod losses;
mod round_trips;
mod rows;
