//! A quarter of the programs, so that several compilers can work at once.

include!(concat!(env!("OUT_DIR"), "/part_1.rs"));
