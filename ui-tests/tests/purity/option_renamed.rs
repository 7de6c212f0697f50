use reducible::reduce_op;

struct Option<T>(T);

impl std::ops::Deref for Option<u8> {
    type Target = (u8, u8);

    fn deref(&self) -> &(u8, u8) {
        println!("a side effect");
        &(0, 0)
    }
}

reduce_op! {
    fn second(x: Option<u8>) -> u8 { x.1 }
}

fn main() {}
