//! Records of many kinds through shuffles, stores and checkpoints.

mod compact;
mod round_trips;
mod rows;
