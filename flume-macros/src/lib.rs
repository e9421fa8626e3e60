//! The planner behind `flume_runtime::pipeline!`.
