#![deny(unused_must_use)]

fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        world.irecv(vec![0.0], 0, 0)?;
        Ok(())
    })
}
