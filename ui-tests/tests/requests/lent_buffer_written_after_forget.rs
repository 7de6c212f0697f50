fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut data = [0.0; 8];
        world.scope(|scope| {
            std::mem::forget(world.isend(scope.lend(&data), 0, 0)?);
            data[0] = 1.0;
            Ok(())
        })
    })
}
