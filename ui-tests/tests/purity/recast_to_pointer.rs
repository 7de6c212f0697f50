use reducible::{recast, reduce_op};

reduce_op! {
    fn same(address: usize) -> usize { recast(recast::<usize, Pointer>(address)) }
}

type Pointer = &'static u8;

fn main() {}
