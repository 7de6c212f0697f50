use reducible::reduce_op;

reduce_op! {
    fn ping(x: u64) -> u64 {
        pong(x)
    }
}

reduce_op! {
    fn pong(x: u64) -> u64 {
        ping(x)
    }
}

fn main() {}
