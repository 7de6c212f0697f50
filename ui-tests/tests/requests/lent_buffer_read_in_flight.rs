fn main() -> reducible::Result<()> {
    reducible::run(|world| {
        let mut data = [0.0; 8];
        world.scope(|scope| {
            let request = world.irecv(scope.lend_mut(&mut data), 0, 0)?;
            println!("{}", data[0]);
            request.wait().map(drop)
        })
    })
}
