//! FlumeJava's five passes, in the order that they run.

pub mod sink_flattens;

pub mod lift_combiners;

pub mod place_fusion_blocks;

pub mod fuse;

pub mod fuse_mscrs;
