# Instruments at several microphones: finds the window that suits the notes and the room.
windows: 6
