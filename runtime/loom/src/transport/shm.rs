#[path = "../../../src/transport/shm/doorbell.rs"]
pub mod doorbell;
#[path = "../../../src/transport/shm/ring.rs"]
pub mod ring;
