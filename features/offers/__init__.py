"""The front ends that training offers for images and recordings, with their rough prices."""
