"""The paper's tables and figure, and our variations on its regulariser."""
