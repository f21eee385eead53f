"""The rules by which a challenger replaces the champion."""
