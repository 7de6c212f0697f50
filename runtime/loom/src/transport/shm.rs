#[path = "../../../src/transport/shm/doorbell.rs"]
pub mod doorbell;
#[path = "../../../src/transport/shm/ring.rs"]
pub mod ring;
#[path = "../../../src/transport/shm/token.rs"]
pub mod token;
