"""Messages between processes, which are lost, repeated and late."""


class Post:
    def __init__(self, world):
        self._world = world
        # Each is the round in which it arrives, the receiver, and its arguments.
        self.under_way = []

    def send(self, kind, receiver, *arguments):
        world = self._world
        if world.strikes("message lost", kind):
            return
        delay = world.chance.randint(1, 5) if world.strikes("message late", kind) else 0
        self.under_way.append((world.round + delay, receiver, arguments))
        if world.strikes("message repeated", kind):
            self.under_way.append((world.round + world.chance.randint(0, 5), receiver, arguments))

    def is_carrying(self, attempt_id):
        return any(getattr(each, "attempt_id", None) == attempt_id for *_, sent in self.under_way for each in sent)

    def deliver(self):
        messages, self.under_way = self.under_way, []
        for message in messages:
            arrives_in, receiver, arguments = message
            if arrives_in <= self._world.round:
                receiver(*arguments)
            else:
                self.under_way.append(message)
